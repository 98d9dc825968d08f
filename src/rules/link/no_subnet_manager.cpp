#include <algorithm>

#include <fmt/format.h>

#include "advice/cables.hpp"
#include "advice/links.hpp"
#include "assess/cabling.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::no_subnet_manager {
namespace {

constexpr std::string_view k_page = R"(
An InfiniBand port with a working cable stays in state Init (or Armed) until a subnet manager gives it an address.
Either the fabric has no manager, or the manager does not reach this port or has not swept since the link came up.
The state lasts some seconds after a boot, or after a manager restarts.

It is an error when no InfiniBand port of the node is active, and a warning otherwise. Ethernet ports need no manager,
and their LID of 0 is normal.

`fabric` asks each port that announces a manager for its state, and gives an error if none is master. A standby is normal.
)";

Findings check(const Assessment& node) {
  const Ports all = filter(
      node.ports.meant, [](PortRef port) { return port->link != Link::ethernet && !ports::is_iwarp(*port.adapter); });
  const Ports waiting =
      filter(all, [](PortRef port) { return port->state == PortState::init || port->state == PortState::armed; });
  if (waiting.empty() ||
      (!node.site.fabric.empty() && !node.ports.fabric.empty() && node.ports.fabric.front()->link == Link::ethernet))
    return {};
  const bool others_work = std::ranges::any_of(all, &PortRef::active);
  Finding finding{.severity = others_work ? Severity::warning : Severity::error,
                  .summary = fmt::format("no subnet manager has configured {}", in_words(port_names(waiting))),
                  .effect = others_work ? "the link is up but carries nothing, so jobs run on fewer rails"
                                        : "the link is up but carries nothing, so no job can use InfiniBand",
                  .fix = advice::find_subnet_manager(node.host.system, waiting.front())};
  for (const PortRef port : waiting)
    finding.evidence.push_back({fmt::format("{}: state {}", port.name(), name_of(port->state)), port.source("state")});
  return {finding};
}

std::optional<Finding> suspect(const Assessment& node, const Symptom& symptom) {
  const Ports ports = node.ports_in(symptom);
  if (std::ranges::any_of(ports, [](PortRef port) { return port->state != PortState::unknown; })) return std::nullopt;
  return suspicion(fmt::format("no subnet manager has configured {}", symptom.device()),
                   "the link is up but carries nothing", advice::start_subnet_manager(node.host.system),
                   "ibstat, on that node: the state is Initializing");
}

std::optional<Finding> without_master(const assess::Cabling& cabling) {
  const auto& managers = cabling.subnet.managers;
  if (!managers || contains(map_to(*managers, &Manager::state), ManagerState::master)) return std::nullopt;
  Finding finding{
      .confidence = managers->empty() ? Confidence::certain : Confidence::likely,
      .summary = "the fabric has no master subnet manager",
      .effect =
          "the links keep their old routes, but no port that comes up gets an address, and no path can be looked up",
      .fix = advice::start_manager_of_fabric(),
      .confirm = "sminfo"};
  for (const Manager& manager : *managers)
    finding.evidence.push_back(
        {fmt::format("the manager on {} is {}", cabling.text(manager.place), name_of(manager.state))});
  if (managers->empty()) finding.evidence.push_back({"no port announces a manager"});
  return finding;
}

Findings check_fabric(const assess::Cabling& cabling) {
  const Subnet& subnet = cabling.subnet;
  const auto is_waiting = [&](Jack jack) {
    return subnet.at(jack).state == PortState::init || subnet.at(jack).state == PortState::armed;
  };
  const auto has_no_lid = [&](Jack jack) {
    const Device& device = subnet.devices[jack.device];
    return (device.is_switch() ? device.lid : subnet.at(jack).lid).has_value() && subnet.lid_at(jack) == 0;
  };
  const auto waiting = filter(cabling.cables, [&](const assess::Cable& cable) {
    return !cabling.places[cable.lower.device].is_built_in &&
           (is_waiting(cable.lower) || is_waiting(cable.upper) || has_no_lid(cable.lower));
  });
  auto finding = without_master(cabling);
  if (!waiting.empty() &&
      (finding || subnet.completeness != Completeness::partial || cabling.cables.size() == waiting.size()) &&
      10 * waiting.size() > 9 * cabling.cables.size()) {
    return {{.hosts = filter(map_to(cabling.places, &assess::Place::host), std::not_fn(&std::string::empty)),
             .summary = "no subnet manager has configured the fabric",
             .evidence = {{fmt::format("{} of {} are up, and not active", waiting.size(),
                                       counted(cabling.cables.size(), "link"))}},
             .effect = "the links carry nothing, so no job can use InfiniBand",
             .fix = subnet.managers && !finding ? advice::read_managers_log() : advice::start_manager_of_fabric()}};
  }
  if (finding || waiting.empty()) return finding ? Findings{*finding} : Findings{};
  // A dump without states may have caught a host as it booted.
  const bool shows_state = std::ranges::any_of(
      waiting, [&](const assess::Cable& one) { return is_waiting(one.lower) || is_waiting(one.upper); });
  Finding some{.severity = shows_state ? Severity::warning : Severity::note,
               .summary = fmt::format("no subnet manager has configured {}", counted(waiting.size(), "link")),
               .effect = "such a link carries nothing; for some seconds after a boot, that is normal",
               .fix = advice::read_managers_log()};
  for (const assess::Cable& cable : waiting) {
    some.evidence.push_back({cabling.cable_text(cable.lower)});
    cabling.add_cable(cable.lower, some);
  }
  return {some};
}

}  // namespace

extern const Rule k_rule{
    .id = "no-subnet-manager",
    .title = "An InfiniBand port waits for a subnet manager",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::link,
    .causes = Effect::no_rdma,
    .is_about_a_cable = true,
    .depends_on = {Topic::port, Topic::subnet_manager},
    .check = check,
    .suspect = suspect,
    .events = {{"port-not-configured", Odds::always},
               {"network-reported-down", Odds::sometimes},
               {"no-active-port", Odds::sometimes},
               {"port-not-active", Odds::sometimes},
               {"no-lid", Odds::usually},
               {"manager-not-started", Odds::usually},
               {"multicast-join-refused", Odds::rarely},
               {"path-not-resolved", Odds::sometimes}},
    .rarer_with = {Circumstance::cloud},
    .ruled_out_by = {Circumstance::only_ethernet},
    .check_fabric = check_fabric,
    .explains = {Fault::not_configured},
};

}  // namespace ibdoctor::rules::no_subnet_manager
