#pragma once

#include "model/history.hpp"

namespace ibdoctor {

struct PortUse {
  std::string name{};
  bool is_rail = false;       // one of those that a job should use
  bool is_counted = false;    // its driver counts packets
  bool is_open = false;       // a process of the job had its adapter open
  bool is_connected = false;  // the kernel listed a connected queue pair of the job on it
  bool is_shared = false;     // a file system, IPoIB or another job was seen to use it too
  std::uint64_t packets = 0;  // sent and received, by all its users
  std::uint64_t bytes = 0;
  std::uint64_t own_packets = 0;  // the least that the job's own queue pairs moved
};

// The job's TCP traffic with one address, in both directions.
struct PeerUse {
  std::string interface{};
  std::uint64_t bytes = 0;
  std::uint64_t segments = 0;
  bool is_of_rank = false;  // of a process that has a message library, in a job on several nodes
};

// What a job has used on one node so far.
struct NodeUse {
  std::string host{};
  Strings addresses{};
  std::vector<PortUse> ports{};
  std::map<std::string, PeerUse> peers{};
  bool has_ranks = false;
  bool spans_nodes = false;  // a rank with a message library says that its job does
  std::string program{};     // of that rank
  std::string job{};
  std::vector<Strings> launches{};  // the command lines of the launchers that the job ran
  NodeHistory links{};
  Strings gaps{};  // what could not be measured
  bool is_final = false;
};

// It has one of the two.
struct WatchMessage {
  std::optional<NodeUse> use{};
  std::optional<Node> facts{};  // of a rank that talks over TCP
};

// The job's traffic over ports or interfaces of one name.
struct Usage {
  Carrier carrier{};
  std::string via{};
  Strings hosts{};
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;  // 0 if the driver counts none
  bool is_shared = false;   // the figures hold others' traffic too
};

struct WatchReport {
  Report report{};
  double seconds = 0;
  int status = 0;  // of the command
  Strings hosts{};
  std::vector<Usage> usages{};
};

}  // namespace ibdoctor
