#include <fmt/format.h>

#include "advice/links.hpp"
#include "assess/link_counts.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::fabric_congested {
namespace {

constexpr std::string_view k_page = R"(
A port that gets no credit from its peer has to wait, and drops a packet that has waited too long. On RoCE, switches mark
packets instead, and the senders slow down. The cable is sound: the cause is too much traffic for some link or receiver
further on. Every busy port waits now and then, so only what rises between two readings is judged.

| What rises | Finding |
|---|---|
| Discards: at least 10, and one in a million packets | warning |
| Waits: 100,000 ticks a second, and ten ticks for each word sent | warning |
| The same, and one tick for each word | note |
| Congestion notices for a tenth of the packets | note |

In `fabric`, more than 100 discards in total, and ten times those of most ports, are a likely warning on a port that has
also waited and has never been down.
)";

constexpr std::uint64_t k_least_discards = 10;
constexpr std::uint64_t k_packets_per_tolerated_discard = 1'000'000;
constexpr double k_least_ticks_per_second = 100'000;
constexpr std::uint64_t k_least_notices = 1000;

std::optional<Finding> check_growth(const Growth& growth) {
  // A port also discards all that it is given while its link is down.
  if (growth.link_drops() > 0) return std::nullopt;
  const bool discards =
      growth.of(Sign::discard) >= std::max(k_least_discards, growth.packets() / k_packets_per_tolerated_discard);
  const std::uint64_t ticks = growth.of(Sign::wait);
  const std::uint64_t words = growth.of(Sign::bytes_sent) / 4;
  const bool waits =
      static_cast<double>(ticks) >= k_least_ticks_per_second * std::max(growth.seconds, 1.0) && ticks > words;
  const bool is_slowed = growth.of(Sign::slowdown) >= std::max(k_least_notices, growth.packets() / 10);
  if (!discards && !waits && !is_slowed) return std::nullopt;
  return Finding{.severity = discards || (waits && ticks / 10 > words) ? Severity::warning : Severity::note,
                 .confidence = discards ? Confidence::certain : Confidence::likely,
                 .summary = growth.port + (discards ? " drops packets that it cannot send in time"
                                           : waits  ? " spends its time waiting to send"
                                                    : " is told to slow down"),
                 .evidence = {{growth.described({Sign::discard, Sign::wait, Sign::slowdown}), growth.source}},
                 .effect = "jobs get only a part of the link's speed",
                 .fix = advice::relieve_congestion(),
                 .confirm = "ibdoctor watch, on that node while the job runs"};
}

Findings check(const Assessment& node) {
  return findings_of_growth(node, check_growth);
}

Findings check_fabric(const assess::Cabling& cabling) {
  auto outliers = assess::outliers_in(cabling, {Sign::discard}, 101, 10);
  // A port that has never waited, or whose link has been down, had other reasons to discard.
  std::erase_if(outliers, [&](const assess::Outlier& one) {
    const Counters& counters = *cabling.subnet.at(one.jack).counters;
    return count_of(counters, Sign::wait) == 0 || count_of(counters, Sign::link_drop) > 0;
  });
  return assess::findings_by_cable(cabling, check_growth, outliers, [](const std::string& cable) {
    return Finding{
        .severity = Severity::warning,
        .confidence = Confidence::likely,
        .summary = fmt::format("the link from {} has waited, and dropped far more packets than others", cable),
        .effect = "jobs get only a part of the link's speed, if it still does",
        .fix = advice::relieve_congestion(),
        .confirm = "ibdoctor fabric --interval 60, under load"};
  });
}

}  // namespace

extern const Rule k_rule{
    .id = "fabric-congested",
    .title = "A port spends its time waiting to send",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::performance,
    .check = check,
    .check_fabric = check_fabric,
    .check_growth = check_growth,
};

}  // namespace ibdoctor::rules::fabric_congested
