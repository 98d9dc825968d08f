#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

struct nlmsghdr;

// What the kernel tells any user about connections and interfaces. Nothing if it does not answer.
namespace ibdoctor::sys {

struct TcpSocket {
  std::uint64_t inode = 0;
  std::string local{};
  std::string peer{};
  int local_port = 0;
  int peer_port = 0;
  unsigned uid = 0;
  std::uint64_t bytes = 0;  // sent and received, as the segments are
  std::uint64_t segments = 0;
};

struct QueuePair {
  int pid = 0;         // 0 for one of the kernel's own
  std::string port{};  // "mlx5_0:1"
  std::uint32_t number = 0;
  bool connected = false;
  bool is_ready = false;   // to send
  std::uint32_t sent = 0;  // packet sequence numbers, of 24 bits
  std::uint32_t received = 0;
};

// An interface's settings for data centre bridging (DCB).
struct Bridging {
  std::optional<std::vector<int>> paused_priorities{};
  std::set<std::pair<int, int>> priority_by_dscp{};
};

std::optional<Bridging> bridging_of(const std::string& interface);
// From the kernel's reply to that question.
std::optional<Bridging> bridging_in(nlmsghdr* reply);

std::optional<std::vector<TcpSocket>> tcp_sockets();
std::optional<std::vector<QueuePair>> queue_pairs();

}  // namespace ibdoctor::sys
