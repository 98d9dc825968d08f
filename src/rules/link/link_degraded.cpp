#include <algorithm>

#include <fmt/format.h>

#include "advice/cables.hpp"
#include "advice/links.hpp"
#include "assess/link_rates.hpp"
#include "model/cluster.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::link_degraded {
namespace {

constexpr std::string_view k_page = R"(
A link that trains below its width or speed still works, and slows every job that waits for this node. The cause is
usually a cable, a dirty connector or the switch port.

A port is compared with the `rate` of the site file, and else with its siblings: the active ports of the same link
layer on the same model of card. Another model, such as a storage or management card, may be slower by design. A lone
InfiniBand link of one lane is only a note, and so is a slower Ethernet sibling, which may serve another network.
In `cluster`, such a note becomes a warning if most nodes of that kind have a faster link.

`fabric` compares a cable with those between the same two models, and for a host's cable, of hosts with a like name. An old
adapter at its own speed is no fault. It is only a note if over a fifth of them are as slow, or all at one switch, or all
of one host's, or if the host's name is unlike the others'.
)";

bool are_siblings(PortRef one, PortRef other) {
  const Adapter& a = *one.adapter;
  const Adapter& b = *other.adapter;
  const bool identified =
      !a.board_id.empty() || (one->link == Link::infiniband && (!a.model.empty() || a.source.starts_with("/sys/")));
  return identified && one->link == other->link && a.board_id == b.board_id && a.model == b.model &&
         &ports::family_of(a) == &ports::family_of(b);
}

std::string rate_of(PortRef port) {
  return fmt::format("{} Gb/s{}", *port->gbps, port->lanes ? fmt::format(" ({}X)", *port->lanes) : "");
}

Findings check(const Assessment& node) {
  const Site& site = node.site;
  const Ports rated = filter(node.ports.fabric, [](PortRef port) { return port->gbps > 0; });
  // With the number of rails stated, slower ports beyond that many are other networks' ports.
  const auto fast = std::ranges::count_if(rated, [&](PortRef port) { return port->gbps >= site.rate; });
  if (site.rate && site.active_ports && fast >= *site.active_ports) return {};
  Finding finding{.severity = Severity::note,
                  .confidence = site.rate ? Confidence::certain : Confidence::likely,
                  .effect = "every job on this node runs at the pace of that link",
                  .fix = advice::restore_link_rate()};
  Ports slow;
  for (const PortRef port : rated) {
    // One faster card beside a whole set of rails has another purpose.
    const bool is_usual = node.ports.has_rail_set && contains(node.ports.best, port);
    const PortRef* faster = first_where(
        rated, [&](PortRef other) { return !is_usual && are_siblings(port, other) && other->gbps > port->gbps; });
    const bool below = site.rate ? port->gbps < site.rate : faster != nullptr;
    if (!below && (site.rate || port->link != Link::infiniband || port->lanes != 1)) continue;
    if (below && (site.rate || port->link == Link::infiniband)) finding.severity = Severity::warning;
    const std::string expected = site.rate ? fmt::format("{} expects {} Gb/s", site.source, *site.rate)
                                 : below   ? fmt::format("{} has {}", faster->name(), rate_of(*faster))
                                           : "most links have four lanes";
    finding.evidence.push_back(
        {fmt::format("{} runs at {}; {}", port.name(), rate_of(port), expected), port.source("rate")});
    slow.push_back(port);
  }
  finding.summary = fmt::format("the link of {} is below its rate", in_words(port_names(slow)));
  return slow.empty() ? Findings{} : Findings{finding};
}

std::optional<Finding> suspect(const Assessment& node, const Symptom& symptom) {
  return suspicion(fmt::format("the link of {} is unsound", symptom.device()),
                   "jobs slow down, or lose their connections", advice::retrain_link(node),
                   "ibdoctor check --interval 60, on that node under load");
}

Finding explain_slow_pair(const PairResult& pair) {
  return {
      .severity = Severity::warning,
      .confidence = Confidence::likely,
      .hosts = {pair.hosts.near, pair.hosts.far},
      .summary = fmt::format("{} and {} are much slower together than other pairs", pair.hosts.near, pair.hosts.far),
      .evidence = {{pair.why, ""}},
      .effect = "a job is as slow as its slowest link",
      .fix = advice::find_other_load(),
      .confirm = fmt::format("on {}: ibdoctor ping {}", pair.hosts.near, shell_word(pair.hosts.far))};
}

Findings check_fabric(const assess::Cabling& cabling) {
  Findings findings;
  std::map<std::string, Finding> doubtful;  // by the rate
  for (const assess::SlowCable& slow : assess::slow_cables(cabling)) {
    const assess::Cable& cable = slow.cable;
    if (slow.may_be_design) {
      Finding& all = doubtful[cable.rate.text()];
      all.evidence.push_back({fmt::format("{}; {}", cabling.cable_text(cable.lower), slow.why)});
      cabling.add_cable(cable.lower, all);
      continue;
    }
    Finding& finding = findings.emplace_back(Finding{
        .severity = Severity::warning,
        .confidence = Confidence::likely,
        .summary = fmt::format("the link from {} runs at {}", cabling.cable_text(cable.lower), cable.rate.text()),
        .evidence = {{slow.why}},
        .effect = fmt::format("it carries {} of {} Gb/s, and a job is as slow as its slowest link", cable.rate.gbps(),
                              slow.usual.gbps()),
        .fix = advice::retrain_cable(cabling, cable)});
    cabling.add_cable(cable.lower, finding);
  }
  for (auto& [rate, all] : doubtful) {
    all.severity = Severity::note;
    all.confidence = Confidence::possible;
    all.summary = fmt::format("{} at {}, where others are faster", counted(all.cables.size(), "link"), rate);
    all.effect = "none, if the cables or the cards are meant to be slower";
    findings.push_back(all);
  }
  return findings;
}

}  // namespace

extern const Rule k_rule{
    .id = "link-degraded",
    .title = "A link is narrower or slower than it should be",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::performance,
    .is_about_a_cable = true,
    .shown_by = {Command::ping},
    .depends_on = {Topic::rate},
    .check = check,
    .suspect = suspect,
    .events = {{"link-below-capability", Odds::always}, {"multicast-join-refused", Odds::sometimes}},
    .check_fabric = check_fabric,
    .explain_slow_pair = explain_slow_pair,
};

}  // namespace ibdoctor::rules::link_degraded
