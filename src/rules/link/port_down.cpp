#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "advice/links.hpp"
#include "advice/settings.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::port_down {
namespace {

constexpr std::string_view k_page = R"(
A port in state Down has no link. Polling means that it sees no peer: a cable, a transceiver or the switch port.
Disabled means that it was turned off, or on Ethernet that the interface is down.

It is an error when the node has no working port, or fewer than `active_ports` in the site file, or when a setting
names only ports that are down. It is a warning when the node is left with Ethernet, and either the port has an IP
address, so that somebody meant it to work, or it is InfiniBand and no Ethernet port has one. Otherwise it is most
likely uncabled: a note, and nothing at all for an Ethernet card beside InfiniBand. On a node with a set of rails,
only those count.
)";

Finding down(const Ports& ports, Severity severity, std::string effect) {
  Finding finding{.severity = severity,
                  .summary = fmt::format("{} {} down", in_words(port_names(ports)), ports.size() == 1 ? "is" : "are"),
                  .effect = std::move(effect),
                  .fix = severity == Severity::note ? Fix{} : advice::bring_link_up(ports.front())};
  for (const PortRef port : ports) {
    const bool known = port->physical_state != PhysicalState::unknown;
    finding.evidence.push_back(
        {fmt::format("{}: state down{}", port.name(), known ? ", physical state " + name_of(port->physical_state) : ""),
         port.source("state")});
  }
  return finding;
}

// A whole set has an even number of rails, a single one, or one for each GPU. Beside it, a site's number may also count
// the side ports of that network.
size_t ports_on_fabric(const Assessment& node) {
  const ports::Survey& survey = node.ports;
  const size_t rails = survey.fabric.size();
  const bool is_whole = survey.fabric == survey.meant && rails > 0 &&
                        (rails % 2 == 0 || rails == 1 || rails == node.host.pci.gpus.size());
  const auto is_side = [&](PortRef port) { return survey.is_fit(port) && !contains(survey.fabric, port); };
  return rails + (is_whole ? filter(survey.judged, is_side).size() : 0);
}

// A port that waits for a subnet manager has a link, and so is not counted as missing.
Findings against_site(const Assessment& node, const Ports& all, const Ports& dead) {
  const Site& site = node.site;
  const int expected = site.active_ports.value_or(site.fabric.empty() ? 0 : 1);
  const auto waits = [](PortRef port) { return port->state != PortState::down && !port.active(); };
  if (all.empty() || node.host.origin == Origin::paste ||
      std::cmp_greater_equal(ports_on_fabric(node) + filter(all, waits).size(), expected))
    return {};
  const Ports lost = filter(
      dead, [&](PortRef port) { return node.ports.fabric.empty() || port->link == node.ports.fabric.front()->link; });
  Finding finding = lost.empty() ? Finding{.fix = advice::find_lost_port()} : down(lost, Severity::error, "");
  finding.summary =
      fmt::format("{} of the {} expected ports{} {} active", node.ports.fabric.size(), expected,
                  site.fabric.empty() ? "" : " on " + site.fabric, node.ports.fabric.size() == 1 ? "is" : "are");
  finding.evidence.push_back(
      {site.active_ports ? fmt::format("active_ports is {}", expected) : "the fabric is " + site.fabric, site.source});
  finding.effect = node.ports.fabric.empty() ? "jobs cannot reach the site's fabric"
                                             : "jobs run on fewer rails, or fail where they name each";
  return {finding};
}

Findings check(const Assessment& node) {
  const Ports all = node.ports.meant;
  const auto is_down = [](PortRef port) { return port->state == PortState::down; };
  const Ports dead = filter(all, is_down);
  if (Findings missing = against_site(node, all, dead); !missing.empty()) return missing;
  const bool has_lost_rails = node.ports.has_rail_set && std::ranges::any_of(node.ports.judged, &PortRef::active);
  if (!dead.empty() && dead.size() == all.size() && !has_lost_rails) {
    const bool unneeded = node.is_submit_host_off_fabric() || !node.ports.foreign_fabrics.empty();
    return {unneeded ? down(dead, Severity::note, "none, unless jobs are meant to use it")
                     : down(dead, Severity::error, "the node has no RDMA link, so a job falls back to TCP or fails")};
  }

  for (const auto& choice : stacks::device_choices(node)) {
    if (choice.ports.empty() || !std::ranges::all_of(choice.ports, is_down)) continue;
    Finding finding = down(choice.ports, Severity::error, choice.setting.name + " allows no other port");
    finding.scope = Scope::job;
    finding.evidence.push_back(stacks::seen(choice.setting));
    if (!node.ports.best.empty() && !choice.excludes) finding.fix = advice::name_ports(choice, node.ports.best);
    return {finding};
  }

  if (node.ports.fabric.empty() || has_lost_rails) return {};
  const auto has_address = [&](PortRef port) {
    return !addresses_of(node.host, *port.port).value_or(Strings{}).empty();
  };
  const bool on_ethernet = node.ports.fabric.front()->link == Link::ethernet;
  const bool nothing_better = addresses_of(node.host, *node.ports.fabric.front().port) == Strings{};
  const Ports missed = filter(dead, [&](PortRef port) {
    return on_ethernet && (has_address(port) || (port->link == Link::infiniband && nothing_better));
  });
  if (!missed.empty())
    return {down(missed, Severity::warning,
                 "it seems meant to work; a job is left with " + in_words(port_names(node.ports.fabric)))};
  const Ports spare = filter(dead, [&](PortRef port) { return on_ethernet || port->link != Link::ethernet; });
  // Whoever pastes a port that is down, and that a subnet manager once gave a LID, has usually lost that link.
  const Ports lost = filter(spare, [&](PortRef port) {
    return node.host.origin == Origin::paste && port->sm_lid > 0 && port->lid > 0 && port->lid < 0xc000;
  });
  if (!lost.empty()) return {down(lost, Severity::warning, "it has had a link, and whatever used it is cut off")};
  return spare.empty() ? Findings{}
                       : Findings{down(spare, Severity::note, "none, unless a cable is meant to be there")};
}

std::optional<Finding> suspect(const Assessment& node, const Symptom& symptom) {
  const Ports ports = node.ports_in(symptom);
  const auto has_link = [](PortRef port) { return port->state > PortState::down; };
  if (std::ranges::any_of(ports, has_link)) return std::nullopt;
  return suspicion(fmt::format("{} has no link", symptom.device()), "the job cannot use it", advice::check_cable(),
                   "ibdoctor check, on that node");
}

}  // namespace

extern const Rule k_rule{
    .id = "port-down",
    .title = "A port has no link",
    .page = k_page,
    .scope = Scope::node,
    .layer = Layer::link,
    .causes = Effect::no_rdma,
    .may_drain = true,
    .depends_on = {Topic::adapter, Topic::port},
    .check = check,
    .suspect = suspect,
    .events = {{"ipoib-down", Odds::sometimes},
               {"port-without-link", Odds::always},
               {"no-usable-port", Odds::sometimes},
               {"no-port-among-named", Odds::rarely},
               {"only-tcp-offered", Odds::rarely},
               {"no-transport-to-peer", Odds::rarely},
               {"ranks-choose-differently", Odds::sometimes},
               {"ranks-have-unlike-ports", Odds::sometimes},
               {"network-reported-down", Odds::often},
               {"no-active-port", Odds::usually},
               {"port-not-active", Odds::often},
               {"chosen-port-down", Odds::usually},
               {"port-lost-link", Odds::usually},
               {"interface-down", Odds::sometimes},
               {"no-lid", Odds::sometimes},
               {"tcp-only-in-listing", Odds::rarely}},
    .rarer_with = {Circumstance::cloud},
    .explains = {Fault::no_link},
};

}  // namespace ibdoctor::rules::port_down
