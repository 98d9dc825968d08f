#include "rules/advice.hpp"
#include "stacks/device_settings.hpp"
#include "stacks/open_mpi/route.hpp"

namespace ibdoctor::rules::rdmacm_no_ip {
namespace {

constexpr std::string_view k_page = R"(
The rdmacm connection scheme finds its peer by IP address, so the port needs an IPv4 address: on its IPoIB interface
for InfiniBand, on its Ethernet interface for RoCE and iWARP. Without one, Open MPI's openib drops the port, and the job
runs over TCP. The data does not go over IP; only the first contact does.

It is reported only when the job depends on rdmacm. On InfiniBand the simpler fix is to stop forcing that scheme, since
udcm (oob before Open MPI 1.8) needs no address.
)";

// Empty where the distribution's way is not known.
std::string lasting_address(const System& system, const std::string& interface, Link link) {
  const bool ethernet = link == Link::ethernet;
  const auto writing = [&](const Strings& lines, const std::string& path) {
    return fmt::format("printf '%s\\n' {} >> {} && ifup {}", shell_line(lines), shell_word(path),
                       shell_word(interface));
  };
  if (contains(system.distribution_ids, "ubuntu")) {
    return shell_line({"netplan", "set", fmt::format("ethernets.{}.addresses=[ADDRESS/PREFIX]", interface)}) +
           " && netplan apply";
  }
  switch (distribution_of(system)) {
    case Distribution::debian:
      return writing({"auto " + interface, fmt::format("iface {} inet static", interface), "  address ADDRESS/PREFIX"},
                     "/etc/network/interfaces");
    case Distribution::suse:
      return writing({"STARTMODE=auto", "BOOTPROTO=static", "IPADDR=ADDRESS/PREFIX"},
                     "/etc/sysconfig/network/ifcfg-" + interface);
    case Distribution::red_hat:
      if (system.systemd == false) {
        return writing({"DEVICE=" + interface, ethernet ? "TYPE=Ethernet" : "TYPE=InfiniBand", "ONBOOT=yes",
                        "BOOTPROTO=none", "IPADDR=ADDRESS", "PREFIX=PREFIX"},
                       "/etc/sysconfig/network-scripts/ifcfg-" + interface);
      }
      return shell_line({"nmcli", "connection", "add", "type", ethernet ? "ethernet" : "infiniband", "ifname",
                         interface, "ip4", "ADDRESS/PREFIX"});
    default:
      return "";
  }
}

ByHand give_address(const System& system, const Ports& ports) {
  const bool known = ports.size() == 1 && !or_none(ports[0]->interfaces).empty();
  const std::string interface = known ? ports[0]->interfaces->front() : "ib0";
  const std::string text = fmt::format("as root, give the port an address on every node{}",
                                       known ? "" : " (InfiniBand needs modprobe ib_ipoib first)");
  if (const std::string line = lasting_address(system, interface, known ? ports[0]->link : Link::infiniband);
      !line.empty())
    return {text, line};
  return {text + ", and keep it in the network configuration",
          fmt::format("ip addr add ADDRESS/PREFIX dev {0} && ip link set {0} up", shell_word(interface))};
}

std::optional<Setting> forcing_setting(const Case& at) {
  auto include = at.settings.find("btl_openib_cpc_include");
  return include && include->value == "rdmacm" ? include : std::nullopt;
}

Fix fix_for(const Case& at, const Ports& ports) {
  const auto forced = forcing_setting(at);
  const bool has_other_scheme = std::ranges::none_of(ports, [](PortRef port) { return port->link == Link::ethernet; });
  if (!forced || !has_other_scheme) return {give_address(at.node.system, ports)};
  Fix fix = stacks::change(*forced, std::nullopt);
  ByHand alternative = give_address(at.node.system, ports);
  alternative.text = "or, to keep rdmacm, " + alternative.text;
  fix.emplace_back(alternative);
  return fix;
}

Findings check(const Case& at) {
  if (at.verdict.on_rdma()) return {};
  const auto forced = forcing_setting(at);
  const Strings refused = map_to(at.decisions(Reason::no_address), &Decision::port);
  const Ports ports = filter(at.best, [&](PortRef port) {
    const bool needs_address =
        contains(refused, port.name()) || (forced && at.verdict.through != stacks::open_mpi::k_pml_ucx &&
                                           stacks::may_be_in_use(at.node, StackKind::open_mpi));
    return needs_address && (forced || port->link == Link::ethernet) && addresses_of(at.node, *port.port) == Strings{};
  });
  if (ports.empty() || ports.size() < at.best.size()) return {};
  Finding finding{.scope = forced ? Scope::job : Scope::node,
                  .summary = fmt::format("rdmacm needs an IP address, and {} has none", in_words(port_names(ports))),
                  .effect = "openib has no connection scheme for the port, and drops it",
                  .fix = fix_for(at, ports)};
  for (const PortRef port : ports) {
    const Strings& interfaces = or_none(port->interfaces);
    finding.evidence.push_back(
        {interfaces.empty() ? port.name() + " has no IP interface" : in_words(interfaces) + " has no IPv4 address",
         "/sys/class/net"});
  }
  if (forced) finding.evidence.push_back(stacks::seen(*forced));
  return {finding};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const Ports ports = ports_in(at, symptom);
  if (!ports.empty() && std::ranges::all_of(ports, [&](PortRef port) {
        return !addresses_of(at.node, *port.port).value_or(Strings{}).empty();
      })) {
    return std::nullopt;
  }
  return suspicion(fmt::format("rdmacm needs an IP address, and {} has none", device_in(symptom)),
                   "no connection can be made over the port", fix_for(at, ports),
                   "ibdoctor check, on that node: its table shows each port's address");
}

}  // namespace

extern const Rule k_rule{"rdmacm-no-ip", Scope::node, "rdmacm is used on a port without an IP address",
                         k_page,         check,       suspect};

}  // namespace ibdoctor::rules::rdmacm_no_ip
