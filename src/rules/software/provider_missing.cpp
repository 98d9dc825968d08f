#include "rules/advice.hpp"
#include "rules/probes.hpp"

namespace ibdoctor::rules::provider_missing {
namespace {

constexpr std::string_view k_page = R"(
Programs reach an adapter through libibverbs, which loads one provider library per kind of adapter, as named by the
files in `/etc/libibverbs.d`. Without the library, the provider or its `.driver` file, the kernel still shows an active
port, but programs see "No IB devices found" and MPI falls back to TCP. Minimal images and containers often lack them.

Adapters that belong to PSM or PSM2 do not need a provider for MPI, and are not reported.
)";

constexpr Package k_libibverbs{"libibverbs1 ibverbs-providers", "libibverbs", "libibverbs1 libibverbs"};

Findings check(const Case& at) {
  const System& system = at.node.system;
  const Ports probed = failed_probes(at, Blame::provider);
  const Ports ports = filter(at.fabric, [&](PortRef port) {
    if (port->probe) return contains(probed, port);
    return stacks::obstacle_of(at.node, port) == stacks::Obstacle::no_provider &&
           !stacks::has_other_abi(at.node, *port.adapter);
  });
  if (ports.empty()) return {};
  const std::string name(hardware_of(*ports.front().adapter).provider);
  const Provider* provider = named(or_none(system.verbs.providers), name);
  Finding finding{
      .severity = at.best.empty() ? Severity::error : Severity::warning,
      .summary = fmt::format("libibverbs has no provider for {}", ports.front().adapter->name),
      .evidence = probe_evidence(probed),
      .effect = fmt::format("programs do not see {}, so MPI falls back to TCP or fails", in_words(port_names(ports))),
      .fix = {install(system, k_libibverbs)}};
  if (system.verbs.path == "" || (!probed.empty() && probed.front()->probe->step == ProbeStep::load)) {
    finding.summary = "libibverbs is not installed";
    if (probed.empty()) finding.evidence = {{"no libibverbs.so.1 in any library folder", "/etc/ld.so.conf"}};
  } else if (provider != nullptr && provider->library == "") {
    finding.evidence.push_back(
        {fmt::format("lib{}-rdmav*.so is not installed beside it", name), system.verbs.path.value_or("")});
  } else if (provider == nullptr && !name.empty() && system.verbs.providers) {
    finding.evidence.push_back({fmt::format("no file says 'driver {}'", name), "/etc/libibverbs.d"});
    ByHand package = install(system, k_libibverbs);
    package.text = "if the library itself is missing too, " + package.text;
    finding.fix = {WriteFile{fmt::format("/etc/libibverbs.d/{}.driver", name), fmt::format("driver {}\n", name)},
                   package};
  }
  return {finding};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  if (at.node.system.verbs.providers && !at.best.empty()) return std::nullopt;
  const std::string provider = symptom.detail("provider");
  return suspicion(provider.empty() ? "libibverbs, or its provider for the adapter, is missing"
                                    : fmt::format("libibverbs cannot load its {} provider", provider),
                   "programs do not see the adapter",
                   {install(at.node.system, k_libibverbs),
                    ByHand{"for an rdma-core of your own, put its lib folder in LD_LIBRARY_PATH, and keep the .driver "
                           "files in its own etc/libibverbs.d"}},
                   "IBV_SHOW_WARNINGS=1 ibv_devices, where the job runs");
}

}  // namespace

extern const Rule k_rule{
    "provider-missing", Scope::node, "libibverbs or its driver for the adapter is missing", k_page, check, suspect};

}  // namespace ibdoctor::rules::provider_missing
