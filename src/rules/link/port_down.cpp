#include "rules/advice.hpp"
#include "stacks/device_settings.hpp"

namespace ibdoctor::rules::port_down {
namespace {

constexpr std::string_view k_page = R"(
A port in state Down has no link. Polling means that it sees no peer: a cable, a transceiver or the switch port.
Disabled means that it was turned off, or on Ethernet that the interface is down.

It is an error when the node has no working port, or fewer than `active_ports` in the site file, or when a setting
names only ports that are down. It is a warning when the node is left with Ethernet, and either the port has an IP
address, so that somebody meant it to work, or it is InfiniBand and no Ethernet port has one. Otherwise it is most
likely uncabled: a note, and nothing at all for an Ethernet card beside InfiniBand.
)";

Fix bring_up(PortRef port) {
  if (port->link == Link::ethernet) {
    Fix fix;
    if (!or_none(port->interfaces).empty())
      fix.emplace_back(ByHand{"as root, bring the interface up",
                              shell_line({"ip", "link", "set", port->interfaces->front(), "up"})});
    fix.emplace_back(ByHand{"if it has no carrier, check the cable and the switch port"});
    return fix;
  }
  if (port->physical_state != PhysicalState::disabled) return {ByHand{"check the cable and the switch port"}};
  return {ByHand{"as root, enable the port",
                 shell_line({"ibportstate", "-C", port.adapter->name, "-P", std::to_string(port->number), "-D", "0",
                             std::to_string(port->number), "enable"})}};
}

Finding down(const Ports& ports, Severity severity, std::string effect) {
  Finding finding{.severity = severity,
                  .summary = fmt::format("{} {} down", in_words(port_names(ports)), ports.size() == 1 ? "is" : "are"),
                  .effect = std::move(effect),
                  .fix = severity == Severity::note ? Fix{} : bring_up(ports.front())};
  for (const PortRef port : ports) {
    const bool known = port->physical_state != PhysicalState::unknown;
    finding.evidence.push_back(
        {fmt::format("{}: state down{}", port.name(), known ? ", physical state " + name_of(port->physical_state) : ""),
         port.source("state")});
  }
  return finding;
}

// A port that waits for a subnet manager has a link, and is that rule's business.
Findings against_site(const Case& at, const Ports& all, const Ports& dead) {
  const Site& site = at.node.site;
  const int expected = site.active_ports.value_or(site.fabric.empty() ? 0 : 1);
  const auto waits = [](PortRef port) { return port->state != PortState::down && !port.active(); };
  if (all.empty() || at.node.origin == Origin::paste ||
      std::ssize(at.fabric) + std::ranges::count_if(all, waits) >= expected)
    return {};
  const Ports lost =
      filter(dead, [&](PortRef port) { return at.fabric.empty() || port->link == at.fabric.front()->link; });
  Finding finding =
      lost.empty()
          ? Finding{.fix = {ByHand{
                        "look for a card that has vanished (lspci, dmesg), or a port that has lost its address"}}}
          : down(lost, Severity::error, "");
  finding.summary = fmt::format("{} of the {} expected ports{} {} active", at.fabric.size(), expected,
                                site.fabric.empty() ? "" : " on " + site.fabric, at.fabric.size() == 1 ? "is" : "are");
  finding.evidence.push_back(
      {site.active_ports ? fmt::format("active_ports is {}", expected) : "the fabric is " + site.fabric, site.source});
  finding.effect = at.fabric.empty() ? "jobs cannot reach the site's fabric"
                                     : "jobs run on fewer rails, or fail where they name each";
  return {finding};
}

Findings check(const Case& at) {
  const Ports all = stacks::judged_ports(at.node);
  const Ports dead = filter(all, [](PortRef port) { return port->state == PortState::down; });
  if (Findings missing = against_site(at, all, dead); !missing.empty() || dead.empty()) return missing;
  if (dead.size() == all.size()) {
    const bool unneeded =
        is_submit_host_off_fabric(at.node) || all.size() < ports_of(at.node).size() || !at.node.other_fabrics.empty();
    return {unneeded ? down(dead, Severity::note, "none, unless jobs are meant to use it")
                     : down(dead, Severity::error, "the node has no RDMA link, so MPI falls back to TCP or fails")};
  }
  for (const auto& choice : stacks::device_choices(at.node, at.settings)) {
    if (choice.ports.empty() || !std::ranges::all_of(choice.ports, [&](PortRef port) { return contains(dead, port); }))
      continue;
    Finding finding = down(choice.ports, Severity::error, choice.setting.name + " allows no other port");
    finding.scope = Scope::job;
    finding.evidence.push_back(stacks::seen(choice.setting));
    if (!at.best.empty() && !choice.excludes)
      finding.fix = stacks::change(choice.setting, stacks::spell_ports(choice.setting.name, at.best));
    return {finding};
  }
  if (at.fabric.empty()) return {};
  const auto has_address = [&](PortRef port) { return !addresses_of(at.node, *port.port).value_or(Strings{}).empty(); };
  const bool on_ethernet = at.fabric.front()->link == Link::ethernet;
  const bool nothing_better = addresses_of(at.node, *at.fabric.front().port) == Strings{};
  const Ports missed = filter(dead, [&](PortRef port) {
    return on_ethernet && (has_address(port) || (port->link == Link::infiniband && nothing_better));
  });
  if (!missed.empty())
    return {
        down(missed, Severity::warning, "it seems meant to work; MPI is left with " + in_words(port_names(at.fabric)))};
  const Ports spare = filter(dead, [&](PortRef port) { return on_ethernet || port->link != Link::ethernet; });
  return spare.empty() ? Findings{}
                       : Findings{down(spare, Severity::note, "none, unless a cable is meant to be there")};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const Ports ports = ports_in(at, symptom);
  const auto has_link = [](PortRef port) { return port->state > PortState::down; };
  if (std::ranges::any_of(ports, has_link)) return std::nullopt;
  return suspicion(fmt::format("{} has no link", device_in(symptom)), "MPI cannot use it",
                   {ByHand{"check the cable and the switch port"}}, "ibdoctor check, on that node");
}

}  // namespace

extern const Rule k_rule{"port-down", Scope::node, "A port has no link", k_page, check, suspect};

}  // namespace ibdoctor::rules::port_down
