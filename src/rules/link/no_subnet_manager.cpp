#include "rules/advice.hpp"

namespace ibdoctor::rules::no_subnet_manager {
namespace {

constexpr std::string_view k_page = R"(
An InfiniBand port with a working cable stays in state Init (or Armed) until a subnet manager gives it an address.
Either the fabric has no manager, or the manager does not reach this port or has not swept since the link came up.
The state lasts some seconds after a boot, or after a manager restarts.

It is an error when no InfiniBand port of the node is active, and a warning otherwise. Ethernet ports need no manager,
and their LID of 0 is normal.
)";

Fix start_manager(const System& system, bool omni_path) {
  if (omni_path)
    return {ByHand{"as root, on one node of the fabric, start the fabric manager", "systemctl enable --now opafm"}};
  ByHand package = install(system, {"opensm", "opensm", "opensm"});
  package.text = "if the fabric has no manager, enable the switch's, or on one node, " + package.text;
  return {package, ByHand{"and start it there", "systemctl enable --now opensm"}};
}

Findings check(const Case& at) {
  const Ports all = filter(stacks::judged_ports(at.node),
                           [](PortRef port) { return port->link != Link::ethernet && !is_iwarp(*port.adapter); });
  const Ports waiting =
      filter(all, [](PortRef port) { return port->state == PortState::init || port->state == PortState::armed; });
  if (waiting.empty() ||
      (!at.node.site.fabric.empty() && !at.fabric.empty() && at.fabric.front()->link == Link::ethernet))
    return {};
  const bool others_work = std::ranges::any_of(all, &PortRef::active);
  Finding finding{.severity = others_work ? Severity::warning : Severity::error,
                  .summary = fmt::format("no subnet manager has configured {}", in_words(port_names(waiting))),
                  .effect = others_work ? "the link is up but carries nothing, so jobs run on fewer rails"
                                        : "the link is up but carries nothing, so MPI cannot use InfiniBand"};
  for (const PortRef port : waiting)
    finding.evidence.push_back({fmt::format("{}: state {}", port.name(), name_of(port->state)), port.source("state")});
  const PortRef first = waiting.front();
  finding.fix = {ByHand{
      "as root, ask for the manager of that port's fabric; if there is one, its log says why it leaves the port out",
      shell_line({"sminfo", "-C", first.adapter->name, "-P", std::to_string(first->number)})}};
  append(finding.fix, start_manager(at.node.system, hardware_of(*first.adapter).path == Path::psm2));
  return {finding};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const Ports ports = ports_in(at, symptom);
  if (std::ranges::any_of(ports, [](PortRef port) { return port->state != PortState::unknown; })) return std::nullopt;
  return suspicion(fmt::format("no subnet manager has configured {}", device_in(symptom)),
                   "the link is up but carries nothing", start_manager(at.node.system, false),
                   "ibstat, on that node: the state is Initializing");
}

}  // namespace

extern const Rule k_rule{
    "no-subnet-manager", Scope::fabric, "An InfiniBand port waits for a subnet manager", k_page, check, suspect};

}  // namespace ibdoctor::rules::no_subnet_manager
