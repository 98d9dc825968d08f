#include "cluster/pairs.hpp"

#include <set>

#include "rules/catalog.hpp"
#include "rules/diagnose.hpp"

namespace ibdoctor::cluster {
namespace {

constexpr size_t k_most_later_rounds = 8;
constexpr size_t k_fewest_for_a_median = 3;

using Ends = std::pair<std::string, std::string>;

Ends ends_of(const Pair& pair) {
  return std::minmax(pair.near, pair.far);
}

bool is_bad(const PairResult& result) {
  return result.state == PairState::slow || result.state == PairState::fails;
}

// Each pair goes into the first round in which both its ends are free.
class Timetable {
 public:
  explicit Timetable(size_t most_rounds) : m_most_rounds(most_rounds) {}

  void add(const Pair& pair) {
    if (pair.near == pair.far || !m_pairs.insert(ends_of(pair)).second) return;
    size_t round = 0;
    while (m_busy.contains({round, pair.near}) || m_busy.contains({round, pair.far})) ++round;
    if (round >= m_most_rounds) return;
    for (const Side side : k_sides) m_busy.emplace(round, pair[side]);
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(pair);
  }

  std::vector<Round> rounds;

 private:
  size_t m_most_rounds;
  std::set<Ends> m_pairs;
  std::set<std::pair<size_t, std::string>> m_busy;
};

// Each node's results by partner. Of a pair that was tried twice, the better one counts.
class Record {
 public:
  explicit Record(const std::vector<PairResult>& results) {
    for (const PairResult& result : results) {
      if (result.state == PairState::not_tested) continue;
      const auto [entry, is_new] = m_pairs.emplace(ends_of(result.hosts), &result);
      if (!is_new && result.state <= entry->second->state) entry->second = &result;
    }
    for (const auto& [ends, result] : m_pairs) {
      for (const Side side : k_sides) ++(is_bad(*result) ? m_bad : m_good)[result->hosts[side]];
      if (is_bad(*result)) bad_pairs.push_back(result);
    }
  }

  bool has_done_well(const std::string& host) const { return m_good.contains(host); }
  bool is_at_fault(const std::string& host) const { return !has_done_well(host) && m_bad.at(host) > 1; }

  // Those without any bad result, if there are such.
  Strings witnesses() const {
    const Strings good = map_to(m_good, [](const auto& entry) { return entry.first; });
    const Strings spotless = filter(good, [&](const std::string& host) { return !m_bad.contains(host); });
    return spotless.empty() ? good : spotless;
  }

  std::vector<const PairResult*> bad_pairs;

 private:
  std::map<Ends, const PairResult*> m_pairs;
  std::map<std::string, int> m_good;
  std::map<std::string, int> m_bad;
};

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

Finding slow_pair(const PairResult& result) {
  return rules::signed_by(
      *rules::find_rule("link-degraded"),
      {.severity = Severity::warning,
       .confidence = Confidence::likely,
       .scope = Scope::fabric,
       .hosts = {result.hosts.near, result.hosts.far},
       .summary =
           fmt::format("{} and {} are much slower together than other pairs", result.hosts.near, result.hosts.far),
       .evidence = {{result.why, ""}},
       .effect = "a job is as slow as its slowest link",
       .fix = {ByHand{"look for other load, and for errors on the cables and switch ports",
                      "ibdoctor check --interval 10"}},
       .confirm = fmt::format("on {}: ibdoctor ping {}", result.hosts.near, shell_word(result.hosts.far))});
}

}  // namespace

std::vector<Round> few_rounds(const Strings& hosts) {
  Timetable table(3);
  for (size_t index = 0; index + 1 < hosts.size(); ++index) table.add({hosts[index], hosts[index + 1]});
  const size_t half = (hosts.size() + 1) / 2;
  for (size_t index = 0; index + half < hosts.size(); ++index) table.add({hosts[index], hosts[index + half]});
  return table.rounds;
}

// As in a tournament: those whose numbers add up to the same meet at the same time.
std::vector<Round> all_pairs(const Strings& hosts) {
  std::vector<Round> rounds(hosts.size());
  for (size_t near = 0; near < hosts.size(); ++near) {
    for (size_t far = near + 1; far < hosts.size(); ++far)
      rounds[(near + far) % hosts.size()].push_back({hosts[near], hosts[far]});
  }
  std::erase_if(rounds, std::mem_fn(&Round::empty));
  return rounds;
}

void mark_slow(std::vector<PairResult>& results) {
  std::map<std::optional<double>, std::vector<PairResult*>> by_rate;
  for (PairResult& result : results) {
    if (result.speed && result.state != PairState::fails) by_rate[result.speed->link_gbps].push_back(&result);
  }
  for (const auto& [rate, those] : by_rate) {
    if (those.size() < k_fewest_for_a_median) continue;
    const double gbps = median_of(map_to(those, [](const PairResult* one) { return one->speed->gbps; }));
    const double latency = median_of(map_to(those, [](const PairResult* one) { return one->speed->latency.median; }));
    for (PairResult* result : those) {
      const Speed& speed = *result->speed;
      const bool is_slow = speed.gbps < gbps / 2 || speed.latency.median > 3 * latency;
      result->state = is_slow ? PairState::slow : PairState::works;
      result->why = !is_slow ? ""
                             : fmt::format("{:.3g} Gb/s and {:.3g} us, against the usual {:.3g} Gb/s and {:.3g} us",
                                           speed.gbps, speed.latency.median, gbps, latency);
    }
  }
}

std::vector<Round> second_opinions(const std::vector<PairResult>& results) {
  const Record record(results);
  const Strings witnesses = record.witnesses();
  Timetable table(k_most_later_rounds);
  std::set<std::string> asked;
  for (const PairResult* result : record.bad_pairs) {
    if (result->state == PairState::slow) table.add(result->hosts);  // it may have met a burst of other traffic
    for (const std::string& host : {result->hosts.near, result->hosts.far}) {
      if (!record.has_done_well(host) && !witnesses.empty() && asked.insert(host).second)
        table.add({host, witnesses[asked.size() % witnesses.size()]});
    }
  }
  return table.rounds;
}

Findings pair_findings(const std::vector<PairResult>& results) {
  const Record record(results);
  Findings findings;
  std::set<std::pair<std::string, std::string>> blamed;
  for (const PairResult& result : results) {
    if (result.state != PairState::fails)
      append(findings, filter(result.findings, [](const Finding& one) { return one.hosts.size() == 1; }));
  }
  for (const PairResult* result : record.bad_pairs) {
    const Strings ends{result->hosts.near, result->hosts.far};
    const Strings at_fault = filter(ends, [&](const std::string& host) { return record.is_at_fault(host); });
    for (Finding finding : result->state == PairState::slow ? Findings{slow_pair(*result)} : result->findings) {
      const bool is_one_end = finding.hosts.size() > 1 && at_fault.size() == 1;
      if (is_one_end && !blamed.emplace(at_fault.front(), finding.id).second) continue;
      if (is_one_end) {
        finding.evidence.insert(finding.evidence.begin(), {finding.summary});
        finding.hosts = at_fault;
        finding.scope = Scope::node;
        finding.summary = result->state == PairState::slow ? "the node is slow with every partner that was tried"
                                                           : "the node fails with every partner that was tried";
      }
      findings.push_back(finding);
    }
  }
  return findings;
}

}  // namespace ibdoctor::cluster
