#pragma once

#include "model/traffic.hpp"

namespace ibdoctor {

inline constexpr int k_history_schema = 1;

struct PortSample {
  std::string name{};
  PortState state{};
  Counters counters{};  // a record leaves out those that are 0
};

// Why a job is on TCP. Everyone may read it, so it holds no more of the job's environment than the one setting.
struct Blame {
  std::string id{};
  std::string summary{};
  std::string setting{};
};

struct JobSample {
  std::string id{};
  std::string user{};
  Carrier transport{};
  Strings over{};  // ports or interfaces
  std::optional<Blame> cause{};
};

// A node at one moment. A record is one of these.
struct Sample {
  int schema = 0;
  double time = 0;
  std::string host{};
  std::string boot{};
  std::optional<std::vector<PortSample>> ports{};
  std::vector<JobSample> jobs{};
};

// Without jobs, and without virtual functions, which come and go.
Sample sample_of(const Host& host);
// Such a counter can drain a node, so a record keeps it even at 0, and one that is absent is unknown.
bool counts_link_drops(std::string_view counter);
// One line, with its end.
std::string to_record(Sample sample);
// Throws an Error for a damaged line. One of a newer schema gives only its `schema`.
Sample from_record(std::string_view line);

// A time in which a rule found fault with a port's counters.
struct Incident {
  std::string rule{};
  Growth growth{};
  Period period{};
  Strings jobs{};
};

// One job on one node.
struct JobRun {
  JobSample job{};  // the last sample that showed it on TCP, if any did
  Period period{};
  double seconds = 0;  // each sample stands for the time since the one before
  size_t tcp_samples = 0;
  size_t rdma_samples = 0;

  Carrier carrier() const {
    return tcp_samples > rdma_samples ? Carrier::tcp : rdma_samples > 0 ? Carrier::rdma : Carrier::unknown;
  }
};

// What a node's samples come to.
struct NodeHistory {
  std::string host{};
  size_t samples = 0;
  Period period{};
  std::vector<Incident> incidents{};
  std::vector<JobRun> jobs{};  // the one that was asked for, or else those that were on TCP
  bool has_rdma_job = false;
  Strings lost_adapters{};  // which had a link, and are gone from the last sample
  Period loss{};            // in which the last of them went
  Strings stuck_ports{};    // with an error counter at its maximum in the last sample
  Strings remarks{};
};

// A job's runs on all its nodes.
struct TcpJob {
  JobSample job{};
  Strings hosts{};
  Period period{};
  double node_hours = 0;
};

struct HistoryReport {
  Report report{};
  std::vector<TcpJob> tcp_jobs{};  // the costliest first
};

}  // namespace ibdoctor
