#include "judge/fabric.hpp"

#include <set>

#include <fmt/format.h>

#include "assess/uplinks.hpp"
#include "judge/ranking.hpp"
#include "rules/catalog.hpp"

namespace ibdoctor::judge {
namespace {

using assess::Cabling;

Findings fabric_findings(const Cabling& cabling) {
  Findings findings;
  for (const rules::Rule* rule : filter(rules::catalog(), &rules::Rule::check_fabric)) {
    for (Finding& finding : rule->check_fabric(cabling)) {
      const std::set<std::string> hosts(finding.hosts.begin(), finding.hosts.end());
      finding.hosts.assign(hosts.begin(), hosts.end());
      findings.push_back(signed_by(*rule, std::move(finding)));
    }
  }
  // Within a rule, its own order stands: the worst first.
  std::ranges::stable_sort(findings, std::greater{}, &Finding::severity);
  return findings;
}

std::vector<SwitchRow> switch_rows(const Cabling& cabling) {
  std::map<size_t, std::string> group_names;
  for (const std::vector<size_t>& group : assess::Uplinks(cabling).groups) {
    const std::string first =
        std::ranges::min(map_to(group, [&](size_t device) { return cabling.places[device].name; }), natural_less);
    for (const size_t device : group) group_names[device] = first;
  }
  std::vector<SwitchRow> rows;
  for (size_t index = 0; index < cabling.places.size(); ++index) {
    if (!cabling.is_switch(index)) continue;
    const Device& device = cabling.subnet.devices[index];
    SwitchRow& row =
        rows.emplace_back(SwitchRow{index, cabling.places[index].name, device.guid, cabling.places[index].level});
    row.cables = cabling.switches_beside(index);
    for (const DevicePort& port : device.ports) {
      if (port.far_side != FarSide::known || cabling.is_switch(port.peer.device)) continue;
      const assess::Place& place = cabling.places[port.peer.device];
      if (place.host.empty() && !place.is_built_in) ++row.unnamed_adapters;
      if (!place.host.empty()) add_once(row.hosts, place.host);
    }
  }
  std::ranges::stable_sort(rows, [&](const SwitchRow& a, const SwitchRow& b) {
    if (a.level != b.level) return a.level < b.level;
    const bool by_group = a.level == 1 && group_names[a.device] != group_names[b.device];
    return by_group ? natural_less(group_names[a.device], group_names[b.device]) : natural_less(a.name, b.name);
  });
  return rows;
}

// A host counts as faulty for its own cables, and not for those further up.
std::vector<NodeRow> host_rows(const Cabling& cabling, const Findings& findings) {
  std::map<std::string, NodeRow, decltype(&natural_less)> rows(natural_less);
  for (const assess::Place& place : cabling.places) {
    if (!place.host.empty()) rows[place.host].host = place.host;
  }
  for (const assess::Cable& cable : cabling.cables) {
    const assess::Place& place = cabling.places[cable.lower.device];
    if (place.host.empty()) continue;
    rows[place.host].ports.push_back({cabling.text(cable.lower), cabling.text(cable.upper), cable.rate.text(),
                                      std::to_string(cabling.subnet.lid_at(cable.lower)),
                                      cabling.subnet.devices[cable.lower.device].guid});
  }
  for (size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    std::set<std::string> own;
    for (const std::vector<Plug>& cable : finding.cables) {
      for (const Plug& plug : cable) own.insert(cabling.places[plug.device].host);
    }
    for (const std::string& host : finding.hosts) {
      NodeRow& row = rows.at(host);
      const bool is_own = finding.severity != Severity::note &&
                          (own.contains(host) || finding.hosts.size() == 1 || finding.cables.empty());
      (is_own ? row.findings : row.notes).push_back(index);
      if (is_own)
        row.state = std::max(row.state, finding.severity == Severity::error ? NodeState::error : NodeState::warning);
    }
  }
  return map_to(rows, [](const auto& entry) { return entry.second; });
}

Strings remarks_on_fabric(const Cabling& cabling) {
  const Subnet& subnet = cabling.subnet;
  Strings remarks = subnet.remarks;
  if (!subnet.damage.empty())
    remarks.push_back(fmt::format("The dump is damaged or cut off: {}.", join(subnet.damage, "; ")));
  if (subnet.completeness == Completeness::unproven)
    remarks.emplace_back(
        "This list would not show if it were cut off, so a missing cable is only a note. The db_csv settles it.");
  Strings unknown;
  if (subnet.completeness == Completeness::partial) unknown.emplace_back("missing cables");
  if (subnet.counted_ports == 0 && std::ranges::none_of(subnet.devices, [](const Device& one) {
        return std::ranges::any_of(one.ports, [](const DevicePort& port) { return port.counters.has_value(); });
      }))
    unknown.emplace_back("the counters");
  if (!subnet.managers) unknown.emplace_back("whether a manager still runs");
  if (std::ranges::none_of(cabling.cables,
                           [](const assess::Cable& one) { return one.rate.speed != LaneSpeed::unknown; }))
    unknown.emplace_back("the links' speeds");
  if (!unknown.empty()) remarks.push_back(fmt::format("Not known, so not judged: {}.", in_words(unknown)));
  return remarks;
}

std::string conclusion_on_fabric(const Subnet& subnet, const Findings& findings) {
  const auto count = [&](Severity severity) {
    return static_cast<size_t>(std::ranges::count(findings, severity, &Finding::severity));
  };
  Strings parts;
  for (const Severity severity : {Severity::error, Severity::warning}) {
    if (count(severity) > 0) parts.push_back(counted(count(severity), name_of(severity)));
  }
  const std::string scope =
      subnet.completeness == Completeness::partial ? " in the part of the fabric that is shown" : "";
  return fmt::format("{}{}.", parts.empty() ? "no fault was found" : in_words(parts), scope);
}

// What each port leads to, by the GUID and number of the lower end.
std::map<std::pair<std::string, int>, std::pair<std::string, const assess::Cable*>> cables_by_end(
    const Cabling& cabling) {
  std::map<std::pair<std::string, int>, std::pair<std::string, const assess::Cable*>> cables;
  for (const assess::Cable& cable : cabling.cables) {
    const auto key = [&](Jack jack) { return std::pair(cabling.subnet.devices[jack.device].guid, jack.port); };
    const bool is_turned = cabling.is_switch(cable.lower.device) && key(cable.upper) < key(cable.lower);
    const auto far = key(is_turned ? cable.lower : cable.upper);
    cables[key(is_turned ? cable.upper : cable.lower)] = {
        fmt::format("{} {} {}", far.first, far.second, cable.rate.text()), &cable};
  }
  return cables;
}

std::vector<Change> cable_changes(const Cabling& before, const Cabling& after) {
  const auto old = cables_by_end(before);
  const auto now = cables_by_end(after);
  const auto value = [](const Cabling& cabling, const assess::Cable* cable) {
    return fmt::format("{} at {}", cabling.text(cable->upper), cable->rate.text());
  };
  std::vector<Change> changes;
  const auto add = [&](const Cabling& cabling, const assess::Cable* cable) -> Change& {
    const std::string& host = cabling.places[cable->lower.device].host;
    return changes.emplace_back(
        Change{host.empty() ? Strings{} : Strings{host}, "the cable of " + cabling.text(cable->lower)});
  };
  for (const auto& [key, was] : old) {
    const auto found = now.find(key);
    if (found == now.end() ? after.subnet.completeness == Completeness::partial : found->second.first == was.first)
      continue;
    Change& change = add(before, was.second);
    change.before = value(before, was.second);
    if (found != now.end()) change.after = value(after, found->second.second);
  }
  for (const auto& [key, is] : now) {
    if (!old.contains(key) && before.subnet.completeness != Completeness::partial)
      add(after, is.second).after = value(after, is.second);
  }
  return changes;
}

void note_fabric_rises(const Subnet& before, Subnet& after) {
  std::map<std::string, const Device*> by_guid;
  for (const Device& device : before.devices) by_guid[device.guid] = &device;
  if (before.time && after.time && before.time > after.time) return;
  after.watched_seconds = before.time && after.time ? *after.time - *before.time : 0;
  for (Device& device : after.devices) {
    for (DevicePort& port : device.ports) {
      const DevicePort* old = by_guid.contains(device.guid) ? by_guid.at(device.guid)->find(port.number) : nullptr;
      port.rises = old != nullptr && old->counters && port.counters
                       ? rises_between_sparse(*old->counters, *port.counters)
                       : Counters{};
    }
  }
}

Findings absent_from(const Findings& findings, const Findings& others) {
  std::set<std::pair<std::string, std::string>> known;
  for (const Finding& other : others) known.emplace(other.id, other.summary);
  return filter(findings, [&](const Finding& one) { return !known.contains({one.id, one.summary}); });
}

}  // namespace

FabricReport judge_fabric(const Subnet& subnet, const Strings& ignored) {
  const Cabling cabling(subnet);
  FabricReport fabric{.report = {.findings = fabric_findings(cabling), .remarks = remarks_on_fabric(cabling)},
                      .adapters = subnet.count(DeviceType::adapter),
                      .links = cabling.cables.size(),
                      .switches = switch_rows(cabling),
                      .time = subnet.time,
                      .is_whole = subnet.completeness != Completeness::partial};
  Report& report = fabric.report;
  drop_ignored(report, ignored);
  fabric.hosts = host_rows(cabling, report.findings);
  for (const Manager& manager : or_none(subnet.managers))
    fabric.managers.push_back(fmt::format("{} on {}", name_of(manager.state), cabling.text(manager.place)));
  const size_t switches = fabric.switches.size();
  report.context = {counted(fabric.adapters, "adapter"),
                    fmt::format("{} switch{}", switches, switches == 1 ? "" : "es"), counted(fabric.links, "link")};
  report.conclusion = conclusion_on_fabric(subnet, report.findings);
  return fabric;
}

Comparison compare_fabrics(const Subnet& before, Subnet after, const Strings& ignored) {
  note_fabric_rises(before, after);
  const Cabling old(before);
  const Cabling now(after, &before);
  const Findings old_findings = fabric_findings(old);
  Comparison comparison{
      .report = {.findings = absent_from(fabric_findings(now), old_findings), .remarks = remarks_on_fabric(now)},
      .changes = cable_changes(old, now)};
  if (after.completeness != Completeness::partial) {
    for (Device& device : after.devices) {
      for (DevicePort& port : device.ports) port.rises.clear();
    }
    comparison.cleared = absent_from(old_findings, fabric_findings(Cabling(after)));
  }
  drop_ignored(comparison.report, ignored);
  std::erase_if(comparison.cleared, [&](const Finding& one) { return contains(ignored, one.id); });
  comparison.report.conclusion =
      fmt::format("{} of cables; {} new, {} cleared.", counted(comparison.changes.size(), "change"),
                  counted(comparison.report.findings.size(), "finding"), counted(comparison.cleared.size(), "finding"));
  return comparison;
}

void add_fabric(const FabricReport& fabric, Report& report) {
  const Findings& own = fabric.report.findings;
  const bool was_blank = report.findings.empty();  // its remarks then say that nothing was recognised
  Findings findings = own;
  for (const Finding& logged : report.findings) {
    const auto replaces_it = [&](const Finding& one) { return one.id == logged.id && one.severity != Severity::note; };
    if (std::ranges::none_of(own, replaces_it)) findings.push_back(logged);
  }
  put_in_order(findings);
  report.findings = findings;
  if (was_blank) report.remarks.clear();
  report.remarks.push_back(fmt::format("The input shows a fabric of {}: {} 'ibdoctor fabric --from FILE' shows more.",
                                       in_words(fabric.report.context), fabric.report.conclusion));
}

void name_far_ends(const Host& host, const std::function<std::optional<Neighbour>(PortRef)>& far_end, Report& report) {
  for (const PortRef port : ports_of(host)) {
    const auto is_about_it = [&](const Finding& finding) {
      return rule_of(finding).is_about_a_cable && contains(split(finding.summary, " ,"), port.name());
    };
    const bool has_link = port->link == Link::infiniband && port->state > PortState::down;
    const auto neighbour = has_link && std::ranges::any_of(report.findings, is_about_it) ? far_end(port) : std::nullopt;
    for (Finding& finding : report.findings) {
      if (neighbour && is_about_it(finding))
        finding.evidence.push_back({fmt::format("the cable of {} leads to {} port {}", port.name(),
                                                assess::switch_name(neighbour->description), neighbour->port)});
    }
  }
}

}  // namespace ibdoctor::judge
