#include "judge/timeline.hpp"

#include "judge/ranking.hpp"
#include "rules/catalog.hpp"

namespace ibdoctor::judge {
namespace {

constexpr double k_longest_pending = 60;
// Incidents with no more than this between them are one.
constexpr double k_longest_pause = 600;
// A longer time without a sample is a hole in the records, and no job's.
constexpr double k_longest_interval = k_seconds_per_hour;

// A record leaves out a counter that is 0, and one that could not be read. Where it had a value, that is kept, so that
// a failed read does not make the whole total look new at the next.
void align(Counters& before, Counters& now) {
  const auto same_name = [](const auto& one, const auto& other) { return one.first == other.first; };
  if (before.empty() || std::ranges::equal(before, now, same_name)) return;
  now.insert(before.begin(), before.end());
  for (const auto& [name, count] : now) before.emplace(name, counts_link_drops(name) ? count : 0);
}

}  // namespace

Findings findings_in(const Growth& growth) {
  static const auto k_rules = filter(rules::catalog(), &rules::Rule::check_growth);
  Findings findings;
  for (const rules::Rule* rule : k_rules) {
    if (auto finding = rule->check_growth(growth)) findings.push_back(signed_by(*rule, std::move(*finding)));
  }
  return findings;
}

void Timeline::add(Sample sample) {
  const bool is_wanted = sample.time >= m_query.since;
  const bool follows = m_last && m_last->boot == sample.boot;
  note_adapters(sample);
  if (is_wanted) {
    const Period period{follows ? std::min(m_last->time, sample.time) : sample.time, sample.time};
    m_history.period = {m_history.samples++ == 0 ? period.from : m_history.period.from, sample.time};
    note_jobs(sample, std::min(period.to - period.from, k_longest_interval));
    Strings jobs = map_to(sample.jobs, &JobSample::id);
    for (size_t index = 0; follows && index < m_last->jobs.size(); ++index) add_once(jobs, m_last->jobs[index].id);
    for (size_t index = 0; follows && m_last->ports && index < or_none(sample.ports).size(); ++index) {
      PortSample& now = sample.ports->at(index);
      if (PortSample* before = named(*m_last->ports, now.name)) compare_port(*before, now, period, jobs);
    }
  }
  if (!follows) m_pending.clear();
  if (!sample.host.empty()) m_history.host = sample.host;
  m_last = std::move(sample);
}

void Timeline::compare_port(PortSample& before, PortSample& now, const Period& period, const Strings& jobs) {
  align(before.counters, now.counters);
  Growth growth{.port = now.name,
                .seconds = period.to - period.from,
                .rises = rises_between(before.counters, now.counters),
                .went_down = before.state == PortState::active && now.state == PortState::down};
  auto pending = m_pending.find(now.name);
  if (pending != m_pending.end() && period.to - pending->second.period.from > k_longest_pending) {
    m_pending.erase(pending);
    pending = m_pending.end();
  }
  const bool has_events = growth.has_events();
  if (pending != m_pending.end()) {
    pending->second.growth.add(growth);
    if (!has_events) return;
    pending->second.period.to = period.to;
    for (const std::string& job : jobs) add_once(pending->second.jobs, job);
  } else if (has_events) {
    pending = m_pending.emplace(now.name, Pending{std::move(growth), period, jobs}).first;
  } else {
    return;
  }
  const Pending& sum = pending->second;
  const Findings alarms =
      filter(findings_in(sum.growth), [](const Finding& one) { return one.severity != Severity::note; });
  for (const Finding& finding : alarms) record({finding.id, sum.growth, sum.period, sum.jobs});
  if (!alarms.empty()) m_pending.erase(pending);
}

void Timeline::record(Incident incident) {
  if (!m_query.job.empty() && !contains(incident.jobs, m_query.job)) return;
  const auto [latest, is_first] = m_latest.try_emplace({incident.rule, incident.growth.port});
  if (!is_first) {
    Incident& earlier = m_history.incidents[latest->second];
    Growth both = earlier.growth;
    both.add(incident.growth);
    const bool is_close = incident.period.from - earlier.period.to <= k_longest_pause;
    // Each drop keeps its own time.
    if (is_close && incident.growth.link_drops() == 0 && rules::find_rule(incident.rule)->check_growth(both)) {
      earlier.growth = std::move(both);
      earlier.period.to = incident.period.to;
      for (const std::string& job : incident.jobs) add_once(earlier.jobs, job);
      return;
    }
  }
  latest->second = m_history.incidents.size();
  m_history.incidents.push_back(std::move(incident));
}

void Timeline::note_jobs(const Sample& sample, double seconds) {
  for (const JobSample& job : sample.jobs) {
    if (!m_query.job.empty() && job.id != m_query.job) continue;
    JobRun& run = m_runs.try_emplace(job.id, JobRun{job, {sample.time}}).first->second;
    run.period.to = sample.time;
    run.seconds += seconds;
    if (job.transport == Carrier::rdma && run.rdma_samples++ == 0 && run.tcp_samples == 0) run.job = job;
    if (job.transport == Carrier::tcp && (run.tcp_samples++ == 0 || job.cause)) run.job = job;
  }
}

void Timeline::note_adapters(const Sample& sample) {
  if (!sample.ports) return;
  std::map<std::string, bool> present;
  for (const PortSample& port : *sample.ports)
    present[std::string(cut(port.name, ":").first)] |= port.state == PortState::active;
  // A new name means that the cards were renamed, bonded or replaced, and the old names then say nothing.
  if (std::ranges::any_of(present, [&](const auto& one) { return !m_had_link.contains(one.first); }))
    m_had_link.clear();
  for (const auto& [name, has_link] : present) m_had_link[name] |= has_link;
  Strings lost;
  for (const auto& [name, had_link] : m_had_link) {
    if (had_link && !present.contains(name)) lost.push_back(name);
  }
  if (lost.size() > m_history.lost_adapters.size()) m_history.loss = {m_last->time, sample.time};
  m_history.lost_adapters = std::move(lost);
}

NodeHistory Timeline::result() const {
  NodeHistory history = m_history;
  for (const auto& [id, run] : m_runs) {
    history.has_rdma_job = history.has_rdma_job || run.carrier() == Carrier::rdma;
    if (!m_query.job.empty() || run.carrier() == Carrier::tcp) history.jobs.push_back(run);
  }
  if (!m_last) return history;
  for (const PortSample& port : or_none(m_last->ports)) {
    if (!stuck_counters(port.counters, {Sign::damage, Sign::retraining, Sign::link_drop}).empty())
      history.stuck_ports.push_back(port.name);
  }
  return history;
}

}  // namespace ibdoctor::judge
