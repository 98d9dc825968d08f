#include "advice/links.hpp"

#include <fmt/format.h>

namespace ibdoctor::advice {
namespace {

Fix reset_counters(const Ports& ports) {
  return map_to(ports, [](PortRef port) -> FixStep {
    return provided("if the site's monitoring can bear it",
                    as_root("reset the port's counters", shell_line({"perfquery", "-R", "-C", port.adapter->name, "-P",
                                                                     std::to_string(port->number)})));
  });
}

}  // namespace

Fix check_cable() {
  return {by_site("check the cable and the switch port")};
}

Fix bring_link_up(PortRef port) {
  if (port->link == Link::ethernet) {
    Fix fix;
    if (!or_none(port->interfaces).empty())
      fix.emplace_back(
          as_root("bring the interface up", shell_line({"ip", "link", "set", port->interfaces->front(), "up"})));
    fix.emplace_back(provided("if it has no carrier", by_site("check the cable and the switch port")));
    return fix;
  }
  if (port->physical_state != PhysicalState::disabled) return check_cable();
  const std::string number = std::to_string(port->number);
  return {as_root("enable the port",
                  shell_line({"ibportstate", "-C", port.adapter->name, "-P", number, "-D", "0", number, "enable"}))};
}

Fix find_lost_port() {
  return {by_user("look for a card that has vanished (lspci, dmesg), or a port that has lost its address")};
}

Fix restore_link_rate() {
  return {disruptive(by_site("reseat or replace the cable, and check the speed that the switch port is set to"))};
}

Fix replace_cable() {
  return {disruptive(by_site("reseat or replace the cable; if errors go on, try another switch port"))};
}

Fix watch_counters(const Ports& stuck) {
  Fix fix = reset_counters(stuck);
  fix.emplace_back(by_user("watch them under load", "ibdoctor check --interval 60"));
  return fix;
}

Fix find_time_of_drop(const Ports& stuck) {
  Fix fix = reset_counters(stuck);
  fix.emplace_back(by_user("see when it was, if the site keeps records", "ibdoctor history"));
  return fix;
}

Fix steady_link() {
  return {provided("unless somebody took the link or its switch down", std::get<ByHand>(replace_cable().front()))};
}

Fix relieve_congestion() {
  return {by_site("look for a slow or missing cable, or a slow receiver, further on", "ibdoctor fabric"),
          by_user("see whether many ranks send to one at the same time, as when all write to one server")};
}

Fix find_lost_card() {
  return {as_root("see why the card has left the bus (lspci, dmesg)"),
          provided("if it was taken out on purpose",
                   as_root("move the node's file out of the history's folder, or set active_ports in the site file"))};
}

Fix reseat_card() {
  return {disruptive(
      by_site("reseat the card, or move it to a full-width slot, and check the slot's settings in the BIOS"))};
}

Fix start_subnet_manager(const System& system) {
  return {provided("if the fabric has no manager, enable the switch's, or on one node",
                   install(system, {"opensm", "opensm", "opensm"})),
          by_site("and start it there", "systemctl enable --now opensm")};
}

Fix find_subnet_manager(const System& system, PortRef port) {
  Fix fix{as_root("ask for the manager of that port's fabric; if there is one, its log says why it leaves the port out",
                  shell_line({"sminfo", "-C", port.adapter->name, "-P", std::to_string(port->number)}))};
  const bool is_omni_path = ports::family_of(*port.adapter).path == ports::Path::omni_path;
  append(fix, is_omni_path
                  ? Fix{as_root("on one node of the fabric, start the fabric manager", "systemctl enable --now opafm")}
                  : start_subnet_manager(system));
  return fix;
}

Fix find_silent_peer(const Assessment& node, std::string_view stack) {
  Fix fix{by_user("see whether the other node's rank died first; if so, its error is the cause"),
          by_user("look for a port that is down or counts errors, on both nodes", "ibdoctor check --interval 10")};
  const stacks::StackType& type = stacks::type_named(stack);
  append(fix, steps_of_stack(node, type, stacks::Aim::longer_timeout));
  if (node.log_shows(Circumstance::only_infiniband)) return fix;
  if (node.log_shows(Circumstance::cloud))
    fix.emplace_back(by_user("let the nodes' security group allow all traffic within itself, in both directions"));
  for (const FixStep& step : steps_of_stack(node, type, stacks::Aim::same_rail)) {
    const auto& variable = std::get<SetVariable>(step);
    fix.emplace_back(provided(
        "if each RoCE rail is a network of its own",
        by_user("keep connections on their rail", fmt::format("export {}={}", variable.name, *variable.value))));
  }
  fix.emplace_back(provided("on RoCE", by_site("see that the two ports' addresses reach each other, that UDP port 4791 "
                                               "is open, and that the switches have flow control")));
  return fix;
}

Fix stay_on_rail(const Assessment& node, std::string_view stack) {
  Fix fix = steps_of_stack(node, stacks::type_named(stack), stacks::Aim::same_rail);
  if (fix.empty()) fix = {by_user("name the same single rail on every node")};
  fix.emplace_back(alternative(by_site("route between the rails' subnets")));
  return fix;
}

Fix stay_on_rails(const Assessment& node) {
  Fix fix;
  for (const stacks::StackType* type : stacks::catalog())
    append(fix, steps_of_stack(node, *type, stacks::Aim::same_rail));
  fix.emplace_back(alternative(by_site("route between the rails' subnets")));
  return fix;
}

Fix give_function_a_guid() {
  return {disruptive(as_root("on the host, give the function its GUIDs, and bind its driver anew",
                             "ip link set INTERFACE vf NUMBER node_guid GUID port_guid GUID state auto"))};
}

Fix find_bottleneck() {
  return {by_user("look for a narrow PCIe link, a slow cable or a fallback to TCP, on both nodes", "ibdoctor check"),
          by_user("run it on the NUMA node of the adapter, and with several queue pairs or ranks")};
}

Fix retrain_link(const Assessment& node) {
  if (node.log_shows(Circumstance::only_ethernet)) return restore_link_rate();
  Fix fix{disruptive(as_root("let the link train again", "ibportstate LID PORT reset"))};
  fix.emplace_back(provided("if it comes back slow", std::get<ByHand>(restore_link_rate().front())));
  return fix;
}

Fix stop_packet_loss() {
  return {
      by_site("look for errors on the cables and, on Ethernet, see that all switches have flow control (PFC or ECN)")};
}

Fix find_other_load() {
  return {
      by_user("look for other load, and for errors on the cables and switch ports", "ibdoctor check --interval 10")};
}

Fix mend_scheme(const Trial& trial) {
  if (trial.scheme != Scheme::rdmacm) return {by_user("ping again; if other trials fail then, the link loses packets")};
  return {by_site(fmt::format("see that the addresses {} and {} reach each other", trial.ports.near.address,
                              trial.ports.far.address))};
}

Fix open_path(const BySide<PortRef>& ends) {
  if (ends.near->link != Link::ethernet)
    return {as_root("see that both ports are cabled to one fabric, and find the bad link", "ibdoctor fabric")};
  // A card that does RoCE itself passes by its host's firewall.
  const auto meets_firewall = [](PortRef port) {
    return ports::family_of(*port.adapter).is_software && ports::is_roce(port);
  };
  if (meets_firewall(ends.near) || meets_firewall(ends.far))
    return {as_root("open UDP port 4791 on both nodes; this lists a node's rules", "nft list ruleset")};
  return {by_site(fmt::format("see that the switches put both ports in one VLAN or route between them, and pass {}",
                              ports::is_iwarp(*ends.near.adapter) ? "TCP" : "UDP port 4791"))};
}

}  // namespace ibdoctor::advice
