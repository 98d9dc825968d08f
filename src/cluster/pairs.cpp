#include "cluster/pairs.hpp"

#include <set>

#include <fmt/format.h>

#include "assess/pairs.hpp"
#include "judge/ping.hpp"

namespace ibdoctor::cluster {
namespace {

constexpr size_t k_most_later_rounds = 8;
constexpr size_t k_fewest_for_a_median = 3;

using Ends = std::pair<std::string, std::string>;

Ends ends_of(const Pair& pair) {
  return std::minmax(pair.near, pair.far);
}

// Each pair goes into the first round in which both its ends are free.
class Schedule {
 public:
  explicit Schedule(size_t most_rounds) : m_most_rounds(most_rounds) {}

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

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

std::vector<Round> few_rounds(const Strings& hosts) {
  Schedule table(3);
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
    // One that is slow by itself stays so, whatever the others reach.
    if (result.speed && result.state != PairState::fails &&
        std::ranges::none_of(result.findings, judge::is_about_speed))
      by_rate[result.speed->link_gbps].push_back(&result);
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

std::vector<Round> repeat_rounds(const std::vector<PairResult>& results) {
  const assess::PairRecord record(results);
  const Strings partners = record.good_partners();
  Schedule table(k_most_later_rounds);
  std::set<std::string> asked;
  for (const PairResult* result : record.bad_pairs) {
    if (result->state == PairState::slow) table.add(result->hosts);  // it may have met a burst of other traffic
    for (const std::string& host : {result->hosts.near, result->hosts.far}) {
      if (!record.has_done_well(host) && !partners.empty() && asked.insert(host).second)
        table.add({host, partners[asked.size() % partners.size()]});
    }
  }
  return table.rounds;
}

}  // namespace ibdoctor::cluster
