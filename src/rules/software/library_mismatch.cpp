#include "rules/advice.hpp"
#include "rules/probes.hpp"

namespace ibdoctor::rules::library_mismatch {
namespace {

constexpr std::string_view k_page = R"(
libibverbs, its providers and the kernel's drivers must come from matching releases. They stop matching when a vendor's
OFED is laid over the distribution's packages, when a container or conda environment brings its own libibverbs, or when
a library was built against a newer rdma-core than the node has. The signs are a provider built for another libibverbs,
a missing symbol version, "does not support the kernel ABI", and a crash inside the libraries.
)";

Fix one_origin(const System& system) {
  const std::string folder = parent_of(system.verbs.path.value_or("/usr/lib/"));
  Fix fix;
  if (!folder.starts_with("/usr/lib") && !folder.starts_with("/lib") && folder != ".") {
    fix.emplace_back(ByHand{
        fmt::format("take {} out of LD_LIBRARY_PATH, or remove its libibverbs, so that the system's is used", folder)});
  }
  fix.emplace_back(ByHand{
      "install libibverbs, its providers and the kernel drivers from one source, the distribution or one OFED release, "
      "in containers too; then rebuild what was built against another"});
  return fix;
}

Findings check(const Case& at) {
  const VerbsLibrary& verbs = at.node.system.verbs;
  Ports ports = failed_probes(at, Blame::libraries);
  Finding finding{.severity = at.best.empty() ? Severity::error : Severity::warning,
                  .evidence = probe_evidence(ports),
                  .fix = one_origin(at.node.system)};
  if (!ports.empty() && ports.front()->probe->ending == ProbeEnding::crashed) finding.confidence = Confidence::likely;
  for (const PortRef port : at.fabric) {
    if (!stacks::has_other_abi(at.node, *port.adapter) || (port->probe && port->probe->carries_traffic())) continue;
    add_once(ports, port);
    add_once(finding.evidence, Evidence{fmt::format("this libibverbs loads providers named *-rdmav{}.so", *verbs.abi),
                                        verbs.path.value_or("")});
    add_once(finding.evidence, Evidence{"the provider is for another",
                                        *named(*verbs.providers, hardware_of(*port.adapter).provider)->library});
  }
  finding.summary =
      fmt::format("libibverbs, the provider and the driver of {} do not fit together", in_words(port_names(ports)));
  finding.effect = "programs cannot use the adapter, so MPI falls back to TCP or fails";
  return ports.empty() ? Findings{} : Findings{finding};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const std::string library = symptom.detail("library");
  return suspicion(library.empty() ? "the job's RDMA libraries do not fit each other or the kernel"
                                   : fmt::format("{} is not the version that the job needs", base_name(library)),
                   "the adapter cannot be used", one_origin(at.node.system),
                   "ldd on the program and on its MPI or UCX library, and " + check_in_job(at));
}

}  // namespace

extern const Rule k_rule{
    "library-mismatch", Scope::node, "RDMA libraries of different origins are mixed", k_page, check, suspect};

}  // namespace ibdoctor::rules::library_mismatch
