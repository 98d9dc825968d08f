#include <fmt/format.h>

#include "advice/links.hpp"
#include "assess/link_counts.hpp"
#include "assess/totals.hpp"
#include "model/history.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::link_flapping {
namespace {

constexpr std::string_view k_page = R"(
A link that drops for a few seconds breaks every connection over it, and looks healthy by the time anyone checks. The
usual causes are a loose or damaged cable, a dirty or hot transceiver, and a failing switch port.

| What is seen | Finding |
|---|---|
| `link_downed` has counted drops since boot | note |
| It, or an Ethernet interface's `carrier_changes`, rises between two readings of one boot | warning |
| The same under a job that failed | error |
| The history has three drops in a day, the last within the hour | error; `health` drains the node |
| A kernel log shows the link going down twice | error |

In `fabric`, a total of more than ten drops, and four times that of most ports, is a likely warning.
)";

constexpr std::uint64_t k_drops_that_drain = 3;

std::string times(std::uint64_t count) {
  return count == 1 ? "once" : fmt::format("{} times", count);
}

std::optional<Finding> check_growth(const Growth& growth) {
  if (growth.link_drops() == 0) return std::nullopt;
  return Finding{.severity = Severity::warning,
                 .summary = fmt::format("the link of {} went down {}", growth.port, times(growth.link_drops())),
                 .evidence = {{growth.described({Sign::link_drop, Sign::carrier_change}), growth.source}},
                 .effect = "jobs that use it at that moment stall or abort",
                 .fix = advice::steady_link()};
}

Findings check(const Assessment& node) {
  if (Findings rising = findings_of_growth(node, check_growth); !rising.empty()) return rising;
  const assess::Totals totals(node, {Sign::link_drop});
  if (totals.ports.empty()) return {};
  return {{.severity = Severity::note,
           .summary = fmt::format("the link of {} went down at some time since boot", in_words(totals.ports)),
           .evidence = totals.evidence,
           .effect = totals.stuck.empty() ? "a job that used it at that moment may have aborted"
                                          : "unknown, since a counter that is stuck at its maximum hides new drops",
           .fix = advice::find_time_of_drop(totals.stuck)}};
}

std::optional<Finding> check_history(const NodeHistory& history) {
  std::map<std::string, std::pair<std::uint64_t, Period>> drops;
  for (const Incident& incident : history.incidents) {
    if (incident.growth.link_drops() == 0 || incident.period.from < history.period.to - k_seconds_per_day) continue;
    auto& [count, period] = drops[incident.growth.port];
    period = {count == 0 ? incident.period.from : period.from, incident.period.to};
    count += incident.growth.link_drops();
  }
  for (const auto& [port, seen] : drops) {
    const auto& [count, period] = seen;
    if (count < k_drops_that_drain || period.to < history.period.to - k_seconds_per_hour) continue;
    return Finding{
        .scope = Scope::node,
        .summary = fmt::format("the link of {} went down {} since {}", port, times(count), local_time(period.from)),
        .effect = "jobs that use it at that moment stall or abort",
        .fix = advice::replace_cable(),
        .period = period};
  }
  return std::nullopt;
}

std::optional<Finding> suspect(const Assessment& /*node*/, const Symptom& symptom) {
  return suspicion(fmt::format("the link of {} goes down and comes back", symptom.device()),
                   "jobs that use it at that moment abort", advice::replace_cable(),
                   "cat /sys/class/infiniband/*/ports/*/counters/link_downed, on that node");
}

Findings check_fabric(const assess::Cabling& cabling) {
  return assess::findings_by_cable(
      cabling, check_growth, assess::outliers_in(cabling, {Sign::link_drop}, 11, 4), [](const std::string& cable) {
        return Finding{.severity = Severity::warning,
                       .confidence = Confidence::likely,
                       .summary = fmt::format("the link from {} has gone down far more often than others", cable),
                       .effect = "jobs that use it at such a moment stall or abort",
                       .fix = advice::steady_link(),
                       .confirm = "see whether a host at this link was rebooted that often"};
      });
}

}  // namespace

extern const Rule k_rule{
    .id = "link-flapping",
    .title = "A link went down and came back",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::link,
    .causes = Effect::failure,
    .may_drain = true,
    .is_about_a_cable = true,
    .check = check,
    .suspect = suspect,
    .events = {{"link-down-and-up", Odds::always}, {"port-lost-link", Odds::sometimes}},
    .check_fabric = check_fabric,
    .check_growth = check_growth,
    .check_history = check_history,
};

}  // namespace ibdoctor::rules::link_flapping
