#include "rules/advice.hpp"

namespace ibdoctor::rules::kernel_module_missing {
namespace {

constexpr std::string_view k_page = R"(
Three modules stand between a job and a working driver.

| Module | Needed by | Reported |
|---|---|---|
| `ib_uverbs` | every verbs program | whenever an adapter is there and the module is not |
| `rdma_ucm` | rdmacm, libfabric's verbs provider, iWARP | when it is blocked, or the job needs it; recent kernels load it on demand |
| `ib_ucm` | UCX 1.2 to 1.5, on InfiniBand | only with such a UCX |

The fix loads the module now and at every boot, and names the line that blocks it, if any. `ib_ucm` was disabled in
Linux 4.18 and later removed, so there the fix is a `UCX_TLS` without the `cm` transport, or UCX 1.6 or later.
)";

Fix avoid_ib_ucm(const System& system) {
  const auto kernel = Version::parse(system.kernel);
  const bool has_it =
      system.modules.installed ? contains(*system.modules.installed, "ib_ucm") : kernel && *kernel < Version{4, 18};
  Fix fix = has_it ? load_module(system, "ib_ucm") : Fix{stacks::set("UCX_TLS", "ib,sm,self")};
  if (has_it) fix.emplace_back(ByHand{"or, without root, in the job's environment", "export UCX_TLS=ib,sm,self"});
  fix.emplace_back(ByHand{"or use UCX 1.6 or later, which does not need ib_ucm"});
  return fix;
}

Finding missing(const Node& node, const std::string& module, Severity severity, std::string effect) {
  const Modules& modules = node.system.modules;
  Finding finding{.severity = severity,
                  .summary = fmt::format("the kernel module {} is not loaded", module),
                  .evidence = {modules.loaded ? Evidence{module + " is not listed", "/proc/modules"}
                                              : Evidence{"its nodes are absent", "/dev/infiniband"}},
                  .effect = std::move(effect),
                  .fix = module == "ib_ucm" ? avoid_ib_ucm(node.system) : load_module(node.system, module)};
  if (modules.blocked.contains(module)) finding.evidence.push_back(modules.blocked.at(module));
  return finding;
}

bool lacks_uverbs(const Node& node) {
  const auto is_uverbs = [](const DeviceNode& device) { return device.name.starts_with("uverbs"); };
  if (std::ranges::any_of(or_none(node.device_nodes), is_uverbs)) return false;
  if (std::ranges::any_of(*node.adapters, [](const Adapter& adapter) { return !adapter.verbs_node.empty(); }))
    return false;
  return node.system.modules.loaded ? !contains(*node.system.modules.loaded, "ib_uverbs")
                                    : node.device_nodes && node.subject.container.empty();
}

Findings check(const Case& at) {
  const Node& node = at.node;
  if (blocks_all_drivers(node))
    return {
        missing(node, "ib_uverbs", Severity::error, "the adapters' drivers need it, so the node has no RDMA device")};
  // lsmod's line for ib_core names all its users, whatever grep has left of the rest.
  const Strings& loaded = or_none(node.system.modules.loaded);
  if (node.origin == Origin::paste && contains(loaded, "ib_core") && !contains(loaded, "ib_uverbs") &&
      std::ranges::any_of(loaded, [](const std::string& name) { return name.ends_with("_ib") || name == "ib_mthca"; }))
    return {missing(node, "ib_uverbs", Severity::error, "no program can use the adapters")};
  if (stacks::judged_ports(node).empty() || node.origin == Origin::paste) return {};
  if (lacks_uverbs(node))
    return {missing(node, "ib_uverbs", Severity::error,
                    "no program can use the adapters, so MPI falls back to TCP or fails")};

  Findings findings;
  for (const Decision& decision : at.decisions(Reason::needs_ib_ucm))
    findings.push_back(missing(node, "ib_ucm", Severity::error, decision.why));
  if (node.subject.container.empty() && node.device_nodes && node.device_node("rdma_cm") == nullptr &&
      !contains(or_none(node.system.modules.loaded), "rdma_ucm")) {
    const auto on_best_port = [&](const Decision& decision) { return contains(port_names(at.best), decision.port); };
    const bool needed = !at.verdict.on_rdma() && std::ranges::any_of(at.decisions(Reason::no_rdma_cm), on_best_port);
    if (needed || node.system.modules.blocked.contains("rdma_ucm")) {
      findings.push_back(missing(node, "rdma_ucm", needed ? Severity::error : Severity::warning, k_without_rdma_cm));
    }
  }
  return findings;
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const std::string module = symptom.detail("module", "ib_uverbs");
  const bool has_node = at.node.device_node(module == "rdma_ucm" ? "rdma_cm"
                                            : module == "ib_ucm" ? "ucm0"
                                                                 : "uverbs0") != nullptr;
  if (has_node || contains(or_none(at.node.system.modules.loaded), module)) return std::nullopt;
  return suspicion(fmt::format("the kernel module {} is not loaded", module),
                   module == "ib_ucm"     ? "UCX before 1.6 cannot start without it"
                   : module == "rdma_ucm" ? k_without_rdma_cm
                                          : "programs cannot reach the adapter",
                   module == "ib_ucm" ? avoid_ib_ucm(at.node.system) : load_module(at.node.system, module),
                   fmt::format("lsmod | grep {}, on the compute node", shell_word(module)));
}

}  // namespace

extern const Rule k_rule{
    "kernel-module-missing", Scope::node, "A kernel module that the job needs is not loaded", k_page, check, suspect};

}  // namespace ibdoctor::rules::kernel_module_missing
