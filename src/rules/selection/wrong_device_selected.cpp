#include "rules/advice.hpp"
#include "stacks/device_settings.hpp"
#include "stacks/open_mpi/openib.hpp"

namespace ibdoctor::rules::wrong_device_selected {
namespace {

constexpr std::string_view k_page = R"(
A setting, or the stack's own choice, takes a port outside the node's best fabric. The best fabric is InfiniBand if a
port of it is active; else the Ethernet ports that have an address. Adapters are numbered in the order in which the
kernel finds them, so on a node with an extra Ethernet card `mlx4_0` or `mlx5_0` is that card, and no single name is
right for every node.

Open MPI's openib tries every active port. Versions 1.8 and 1.10 crash beside one that they cannot connect; later ones
print "No OpenFabrics connection schemes" and go on, which is only a note. A side card that nothing takes is not
reported, and neither is a slower port of the same fabric.
)";

std::string with_network(const Ports& ports) {
  return fmt::format("{} ({})", in_words(port_names(ports)), ports.front().network());
}

Finding outside_fabric(const Case& at, const Ports& taken, const std::string& taker) {
  const bool same_kind = taken.front()->link == at.best.front()->link;
  return {.summary = fmt::format("{} takes {} instead of {}", taker, with_network(taken), with_network(at.best)),
          .evidence = {{fmt::format("{} is {}", taken.front().name(),
                                    same_kind ? "not on the job's network" : taken.front().network()),
                        taken.front().source("link_layer")},
                       {fmt::format("{} is active {}", at.best.front().name(), at.best.front().network()),
                        at.best.front().source("link_layer")}},
          .effect = "the job fails to reach its peers, or runs over the wrong network"};
}

Ports outsiders(const Case& at, const Ports& ports) {
  return filter(ports, [&](PortRef port) { return port.active() && !contains(at.fabric, port); });
}

Findings by_settings(const Case& at) {
  Findings findings;
  for (const auto& choice : stacks::device_choices(at.node, at.settings)) {
    const Ports taken = outsiders(at, choice.ports);
    const bool allows_best = std::ranges::any_of(choice.ports, [&](PortRef port) { return contains(at.fabric, port); });
    if (taken.empty() || allows_best) continue;
    Finding& finding = findings.emplace_back(outside_fabric(at, taken, choice.setting.name));
    finding.evidence.insert(finding.evidence.begin(), stacks::seen(choice.setting));
    const bool is_exclusion = choice.setting.name.ends_with("_exclude");
    finding.fix =
        stacks::change(choice.setting, stacks::spell_ports(choice.setting.name, is_exclusion ? taken : at.best));
  }
  return findings;
}

Findings by_stack(const Case& at) {
  const bool openib = at.verdict.through == stacks::open_mpi::k_openib;
  Strings names = at.verdict.ports;
  if (openib) append(names, map_to(at.decisions(Reason::no_scheme), &Decision::port));
  const Ports taken =
      outsiders(at, filter(ports_of(at.node), [&](PortRef port) { return contains(names, port.name()); }));
  if (taken.empty()) return {};
  const bool carries_traffic = contains(at.verdict.ports, taken.front().name());
  if (!openib && at.verdict.ports.front() != taken.front().name()) return {};

  Finding finding = outside_fabric(at, taken, openib ? "openib" : "UCX");
  const std::string setting = openib ? "btl_openib_if_include" : "UCX_NET_DEVICES";
  finding.fix = {stacks::set(setting, stacks::spell_ports(setting, at.best))};
  if (at.verdict.transport == Transport::fails) {
    finding.effect = at.verdict.why;
  } else if (carries_traffic) {
    finding.severity = Severity::warning;
    finding.confidence = Confidence::likely;
  } else {
    finding.severity = Severity::note;
    finding.summary = fmt::format("openib also tries {}", with_network(taken));
    finding.effect =
        "it warns that no connection scheme works there, and goes on over " + in_words(port_names(at.best));
  }
  return {finding};
}

Findings check(const Case& at) {
  if (at.best.empty()) return {};
  const Findings findings = by_settings(at);
  return findings.empty() ? by_stack(at) : findings;
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const bool openib = symptom.signature.starts_with("openib");
  const Ports named_ports = ports_in(at, symptom);
  const Ports taken = outsiders(at, named_ports);
  if (!at.fabric.empty() && taken.empty() && at.node.origin != Origin::paste) return std::nullopt;
  if (!at.best.empty() && !symptom.port().empty() && named_ports.size() == 1 && taken.empty()) return std::nullopt;
  if (at.best.empty() || symptom.port().empty() || taken.size() != named_ports.size()) {
    return suspicion(fmt::format("{} is not on the job's fabric",
                                 symptom.port().empty() ? "the port that the job took" : symptom.port()),
                     "a side card, often Ethernet, is taken in place of the right one",
                     {ByHand{fmt::format(
                         "on each node, name the right port in {}",
                         symptom.detail("setting", openib ? "btl_openib_if_include" : "the stack's device setting"))}},
                     "ibdoctor check, on that node: its table marks the best port");
  }
  const std::string setting = openib ? "btl_openib_if_include" : "UCX_NET_DEVICES";
  Finding finding = outside_fabric(at, taken, "the job");
  if (openib)
    finding.effect = "openib cannot connect that port; Open MPI 1.8 and 1.10 then crash, and later ones warn and go on";
  finding.fix = {stacks::set(setting, stacks::spell_ports(setting, at.best))};
  return finding;
}

}  // namespace

extern const Rule k_rule{
    "wrong-device-selected", Scope::job, "The job takes a port outside the node's best fabric", k_page, check, suspect};

}  // namespace ibdoctor::rules::wrong_device_selected
