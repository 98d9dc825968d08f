#include <fmt/format.h>

#include "advice/cables.hpp"
#include "assess/host_rails.hpp"
#include "assess/uplinks.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::cable_missing {
namespace {

constexpr std::string_view k_page = R"(
Switches that share their upper neighbours usually have the same cables to each of them, and hosts at the same leaves have
the same adapters. No plan is needed to see one that has fewer. A missing uplink makes its leaf's traffic share the others,
and upsets routing that expects a full tree.

It is only a note if a switch lacks over three tenths of its uplinks, which may be the design. Unused ports are no fault. A
host with one adapter leaves no trace when it is unplugged; `diff` of two saved fabrics shows that. A damaged dump is never
judged for missing cables.
)";

Finding lacking_uplinks(const assess::Cabling& cabling, const assess::Shortfall& lack) {
  const bool is_sure = !lack.may_be_design && cabling.subnet.completeness == Completeness::whole;
  Finding finding{
      .severity = is_sure ? Severity::warning : Severity::note,
      .confidence = is_sure ? Confidence::likely : Confidence::possible,
      .hosts = cabling.hosts_below(lack.device),
      .summary = fmt::format("{} has {} of {} uplinks", cabling.places[lack.device].name, lack.uplinks, lack.usual),
      .effect =
          fmt::format("the hosts below it have {}% of their bandwidth to the rest", 100 * lack.uplinks / lack.usual),
      .fix = advice::plug_in_cable()};
  for (const auto& [lower, upper] : lack.holes) {
    finding.evidence.push_back({fmt::format("no cable from {} to {}", cabling.text(lower), cabling.text(upper))});
    finding.cables.push_back({cabling.plug(lower), cabling.plug(upper)});
    for (Plug& end : finding.cables.back()) end.is_empty = true;
  }
  if (lack.holes.empty()) finding.cables.push_back({cabling.plug({lack.device, 0})});
  finding.evidence.push_back({fmt::format("it was compared with {} more at the same upper switches", lack.peers)});
  return finding;
}

Finding lacking_rail(const assess::Cabling& cabling, const assess::HostRails::Absence& absence) {
  return {.severity = absence.has_own_leaf ? Severity::warning : Severity::note,
          .confidence = absence.has_own_leaf ? Confidence::likely : Confidence::possible,
          .hosts = {absence.host},
          .summary = fmt::format("{} has {} of {} rails", absence.host, absence.rails, absence.usual),
          .evidence = {{fmt::format("no cable from {} {} to {}, as the hosts beside it have", absence.host,
                                    absence.label, cabling.places[absence.leaf].name)}},
          .effect = "jobs on that host run on fewer rails, or fail where they name each",
          .fix = advice::plug_in_cable(),
          .confirm = "ibdoctor check, on that host",
          .cables = {{cabling.plug({absence.leaf, 0})}}};
}

// For `diff`: the cables of the earlier state whose ports are now empty.
Findings lost_cables(const assess::Cabling& cabling) {
  std::map<std::string, size_t> by_guid;
  for (size_t index = 0; index < cabling.places.size(); ++index) by_guid[cabling.subnet.devices[index].guid] = index;
  const assess::Cabling before(*cabling.earlier);
  const auto now_at = [&](Jack jack) {
    const auto found = by_guid.find(before.subnet.devices[jack.device].guid);
    return found == by_guid.end() ? nullptr : &cabling.subnet.devices[found->second];
  };
  const auto is_empty = [&](Jack jack) {
    const DevicePort* port = now_at(jack) != nullptr ? now_at(jack)->find(jack.port) : nullptr;
    return port == nullptr || port->far_side == FarSide::none;
  };
  Finding finding{.severity = Severity::warning,
                  .effect = "what was behind them is cut off, or has less bandwidth",
                  .fix = advice::plug_in_cable()};
  for (const assess::Cable& cable : before.cables) {
    const bool has_moved = !before.is_switch(cable.lower.device) && now_at(cable.lower) != nullptr;
    if (!is_empty(cable.lower) || !is_empty(cable.upper) || has_moved ||
        before.places[cable.lower.device].is_built_in ||
        (now_at(cable.lower) == nullptr && now_at(cable.upper) == nullptr))
      continue;
    finding.evidence.push_back({before.cable_text(cable.lower)});
    before.add_cable(cable.lower, finding);
  }
  finding.summary = counted(finding.cables.size(), "link") + " of the earlier state cannot be found";
  return finding.cables.empty() ? Findings{} : Findings{finding};
}

Findings check_fabric(const assess::Cabling& cabling) {
  if (cabling.earlier != nullptr)
    return cabling.subnet.completeness == Completeness::whole ? lost_cables(cabling) : Findings{};
  auto shortfalls = assess::Uplinks(cabling).shortfalls;
  std::ranges::stable_sort(shortfalls, std::greater{},
                           [](const assess::Shortfall& lack) { return lack.usual - lack.uplinks; });
  Findings findings = map_to(shortfalls, [&](const assess::Shortfall& lack) { return lacking_uplinks(cabling, lack); });
  const assess::HostRails rails(cabling);
  for (const auto& absence : rails.absences) findings.push_back(lacking_rail(cabling, absence));
  return findings;
}

}  // namespace

extern const Rule k_rule{
    .id = "cable-missing",
    .title = "A regular fabric has a hole",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::performance,
    .check_fabric = check_fabric,
};

}  // namespace ibdoctor::rules::cable_missing
