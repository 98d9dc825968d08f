#pragma once

#include <set>

#include "model/history.hpp"

namespace ibdoctor::judge {

struct HistoryQuery {
  double since = 0;
  std::string job{};  // keep only what touched this one
};

// Takes one node's samples in their order, and keeps what the rules find between them.
class Timeline {
 public:
  explicit Timeline(HistoryQuery query = {}) : m_query(std::move(query)) {}

  void add(Sample sample);
  size_t incidents() const { return m_history.incidents.size(); }
  NodeHistory result() const;

 private:
  // A few errors at a time add up, until a rule reports them or they are too old.
  struct Pending {
    Growth growth;
    Period period;
    Strings jobs;
  };

  void compare_port(PortSample& before, PortSample& now, const Period& period, const Strings& jobs);
  void record(Incident incident);
  void note_jobs(const Sample& sample, double seconds);
  void note_adapters(const Sample& sample);

  HistoryQuery m_query;
  NodeHistory m_history;
  std::optional<Sample> m_last;
  std::map<std::string, Pending> m_pending;                        // by port
  std::map<std::pair<std::string, std::string>, size_t> m_latest;  // among the incidents, by rule and port
  std::map<std::string, JobRun> m_runs;
  std::map<std::string, bool> m_had_link;  // by adapter
};

// What the rules find in one port's growth, each signed by its rule.
Findings findings_in(const Growth& growth);

}  // namespace ibdoctor::judge
