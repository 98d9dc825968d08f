#pragma once

#include <map>

#include "model/report.hpp"

namespace ibdoctor {

// What one process of a job did during an interval.
struct Activity {
  int pid = 0;
  std::string program{};
  std::string library{};  // the communication library that it has loaded
  std::string job{};
  std::string user{};
  std::optional<int> rank{};
  bool is_on_one_node = false;
  Strings open_ports{};                 // of the adapters that it has open
  Strings connected_ports{};            // on which the kernel lists a connected queue pair of it
  Counters rdma_packets{};              // by port
  std::optional<Counters> tcp_bytes{};  // by interface, to and from other hosts
};

struct Observation {
  double seconds = 0;
  std::vector<Activity> processes{};
  std::map<std::string, Growth> ports{};  // with the traffic of all their users
};

enum class Carrier { unknown, idle, rdma, tcp };
constexpr auto names_of(Carrier) {
  return "unknown idle rdma tcp";
}

// How a process's traffic to other nodes travels.
struct Flow {
  Activity process{};
  Carrier carrier{};
  Confidence confidence = Confidence::certain;
  Strings via{};  // ports or interfaces
  std::optional<double> bytes_per_second{};
  std::optional<double> packets_per_second{};
};

// What `ps` sees on one node.
struct NodeTraffic {
  std::string host{};
  std::vector<Flow> flows{};
  std::map<std::string, Node> facts_by_job{};  // of one process of each job that is on TCP
  std::vector<Growth> growths{};
};

}  // namespace ibdoctor
