#include <fmt/format.h>

#include "advice/cables.hpp"
#include "advice/links.hpp"
#include "assess/link_counts.hpp"
#include "assess/totals.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::port_errors {
namespace {

constexpr std::string_view k_page = R"(
A port counts damaged symbols and packets, the times that its link had to recover, and packets that went missing. Totals
since boot are a note, because a reboot of the switch or a replugged cable leaves some behind. A counter stops at its
maximum, and then shows nothing until it is reset.

Counters that rise are a warning. They are read twice by `check --interval`, `ps`, `watch`, `history` and `diff`.

| What rises | It is reported if | The fault is in |
|---|---|---|
| Damaged symbols or packets | more than one bit in 10^12 of the traffic, and more than 10 an hour | this cable or port |
| Link recoveries | at all | this cable or port |
| Packets out of sequence, with those sent again | at least 5, and one in 10,000 packets | some link on the way |
| Only packets sent again after a timeout | at least 5, and one in 1,000 packets, while the peer keeps answering | some link on the way, or a peer that stalls |
| The same, and as many packets arrive twice | at least 20, and one in 100 packets, since a busy node causes a few | the same |

An application's own mistakes, such as sending to a peer that has posted no buffer, are left out.

In `fabric`, a total is a likely warning if it is at its maximum, or is ten times that of most ports and has reached 100
errors or 11 recoveries.
)";

constexpr double k_tolerated_bit_error_rate = 1e-12;
constexpr double k_tolerated_errors_per_hour = 10;
constexpr std::uint64_t k_least_lost_packets = 5;
constexpr std::uint64_t k_packets_per_tolerated_loss = 10'000;
constexpr std::uint64_t k_packets_per_tolerated_timeout = 1000;

std::optional<Finding> damage_in(const Growth& growth) {
  const double tolerated = std::max(static_cast<double>(growth.bytes()) * 8 * k_tolerated_bit_error_rate,
                                    growth.seconds / k_seconds_per_hour * k_tolerated_errors_per_hour);
  if (static_cast<double>(growth.of(Sign::damage)) <= tolerated && growth.of(Sign::retraining) == 0)
    return std::nullopt;
  return Finding{.severity = Severity::warning,
                 .summary = "error counters are rising on " + growth.port,
                 .evidence = {{growth.described({Sign::damage, Sign::retraining}), growth.source}},
                 .effect = "packets are sent again, and connections may time out",
                 .fix = advice::replace_cable()};
}

// A peer that has ended causes timeouts too, and then sends nothing more.
bool peer_keeps_answering(const Growth& growth) {
  constexpr double k_least_seconds = 5;
  constexpr std::uint64_t k_least_packets_per_timeout = 20;
  return growth.of(Sign::duplicate) > 0 ||
         (growth.of(Sign::give_up) == 0 && growth.seconds >= k_least_seconds &&
          growth.of(Sign::packets_received) >= k_least_packets_per_timeout * growth.of(Sign::resend));
}

// A packet that arrives twice was late, and not lost. A busy node causes a few of those.
bool is_only_late(const Growth& growth) {
  constexpr std::uint64_t k_least_late_packets = 20;
  constexpr std::uint64_t k_packets_per_tolerated_delay = 100;
  const std::uint64_t resent = growth.of(Sign::resend);
  return growth.of(Sign::duplicate) >= resent &&
         resent < std::max(k_least_late_packets, growth.packets() / k_packets_per_tolerated_delay);
}

std::optional<Finding> loss_in(const Growth& growth) {
  const bool is_proven = growth.of(Sign::loss) > 0;
  const std::uint64_t lost = growth.of(Sign::loss) + growth.of(Sign::resend);
  const std::uint64_t tolerated =
      growth.packets() / (is_proven ? k_packets_per_tolerated_loss : k_packets_per_tolerated_timeout);
  // A link that is down loses all packets, which is another finding.
  if (lost < std::max(k_least_lost_packets, tolerated) || growth.link_drops() > 0) return std::nullopt;
  if (!is_proven && (!peer_keeps_answering(growth) || is_only_late(growth))) return std::nullopt;
  return Finding{.severity = Severity::warning,
                 .confidence = is_proven ? Confidence::certain : Confidence::likely,
                 .summary = fmt::format("packets are lost on the way to or from {}", growth.port),
                 .evidence = {{growth.described({Sign::loss, Sign::resend, Sign::duplicate}), growth.source}},
                 .effect = "each loss stalls a connection until the packet is sent again, so jobs crawl or time out",
                 .fix = advice::stop_packet_loss(),
                 .confirm = "ibdoctor ping THE-OTHER-NODE"};
}

std::optional<Finding> check_growth(const Growth& growth) {
  const auto damage = damage_in(growth);
  return damage ? damage : loss_in(growth);
}

Findings check(const Assessment& node) {
  if (Findings rising = findings_of_growth(node, check_growth); !rising.empty()) return rising;
  const assess::Totals totals(node, {Sign::damage, Sign::retraining});
  if (totals.ports.empty()) return {};
  return {{.severity = Severity::note,
           .summary = "errors were counted since boot on " + in_words(totals.ports),
           .evidence = totals.evidence,
           .effect = totals.stuck.empty() ? "none, unless they still rise"
                                          : "unknown, since a counter that is stuck at its maximum hides new errors",
           .fix = advice::watch_counters(totals.stuck)}};
}

std::optional<Finding> suspect(const Assessment& /*node*/, const Symptom& symptom) {
  return suspicion(fmt::format("the link of {} loses packets", symptom.device()), "connections time out",
                   advice::replace_cable(), "ibdoctor check --interval 60, on both nodes under load");
}

Findings check_fabric(const assess::Cabling& cabling) {
  auto outliers = assess::outliers_in(cabling, {Sign::damage, Sign::retraining}, 100, 10);
  for (const assess::Outlier& one : assess::outliers_in(cabling, {Sign::retraining}, 11, 10)) {
    if (!contains(map_to(outliers, &assess::Outlier::jack), one.jack)) outliers.push_back(one);
  }
  // A packet that was damaged on an earlier link is counted on all later ones, which are sound.
  return assess::findings_by_cable(cabling, damage_in, outliers, [](const std::string& cable) {
    return Finding{.severity = Severity::warning,
                   .confidence = Confidence::likely,
                   .summary = fmt::format("the link from {} has counted far more errors than others", cable),
                   .effect = "packets are sent again, if the errors are not old ones",
                   .fix = advice::replace_cable_if_errors_rise(),
                   .confirm = "ibdoctor fabric --interval 60, under load"};
  });
}

}  // namespace

extern const Rule k_rule{
    .id = "port-errors",
    .title = "A port counts transmission errors",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::performance,
    .is_about_a_cable = true,
    .shown_by = {Command::ping},
    .check = check,
    .suspect = suspect,
    .events = {{"link-errors-counted", Odds::always},
               {"port-lost-link", Odds::rarely},
               {"retries-exceeded", Odds::rarely},
               {"transfer-timed-out", Odds::sometimes}},
    .check_fabric = check_fabric,
    .check_growth = check_growth,
};

}  // namespace ibdoctor::rules::port_errors
