#pragma once

#include <set>

#include "collect/job_members.hpp"
#include "model/watch.hpp"
#include "sys/netlink.hpp"

namespace ibdoctor::collect {

// Measures what one job uses on the live host, from repeated looks at the ports and at the job's processes.
class JobMeter {
 public:
  // The node must have its counters, which are the starting point.
  JobMeter(Node node, JobMembers members);

  // These two cost differently on different machines, so each has its own pace.
  Sample look_at_ports();
  void look_at_processes();

  NodeUse use() const;
  size_t launches() const { return m_members.launches().size(); }
  // The first rank that was seen to talk over TCP.
  const std::optional<Activity>& tcp_rank() const { return m_tcp_rank; }

 private:
  struct PeerSocket {
    std::string peer;
    PeerUse use;
  };

  void look_at_queue_pairs();
  void look_at_sockets();
  void look_at_files(const std::map<std::string, const sys::TcpSocket*>& unclaimed);
  void look_for_library();
  std::string library_of(int pid);
  std::uint64_t ipoib_bytes(PortRef port) const;

  mutable sys::Tree m_tree;
  Node m_node;
  JobMembers m_members;
  NodeUse m_use;
  bool m_ports_moved = false;
  std::map<std::string, std::uint64_t> m_first_ipoib_bytes;
  std::map<std::pair<std::string, std::uint32_t>, sys::QueuePair> m_pairs;
  std::map<std::uint64_t, std::optional<PeerSocket>> m_sockets;  // by inode; nothing for one that is not the job's
  std::optional<Activity> m_tcp_rank;
};

}  // namespace ibdoctor::collect
