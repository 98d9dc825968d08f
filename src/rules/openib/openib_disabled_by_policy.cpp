#include "rules/advice.hpp"
#include "stacks/open_mpi/route.hpp"

namespace ibdoctor::rules::openib_disabled_by_policy {
namespace {

constexpr std::string_view k_page = R"(
From Open MPI 4.0 the openib BTL refuses InfiniBand ports, which are meant for UCX. It prints "infiniband ports on a
device are not used by default", or only "error initializing an OpenFabrics device".

When UCX carries the job the message is harmless, and this is a note; `btl = ^openib` ends it. When UCX is missing,
excluded or broken, the job falls back to TCP. The message suggests `btl_openib_allow_ib`, which is right only for a
build without UCX: beside UCX it leads to `openib-ucx-conflict`.
)";

Fix use_ucx() {
  return {stacks::set("pml", "ucx"), stacks::set("btl", "^openib,uct")};
}

Findings check(const Case& at) {
  const auto refused = at.decisions(Reason::policy);
  if (refused.empty()) return {};
  const Stack& stack = *at.node.stack(StackKind::open_mpi);
  Finding finding{.summary = fmt::format("{} refuses {} for openib, by policy", stack.title(),
                                         in_words(map_to(refused, &Decision::port))),
                  .evidence = {{"btl_openib_allow_ib is false by default from Open MPI 4.0", stack.source}}};
  if (at.verdict.on_rdma() || at.verdict.through == stacks::open_mpi::k_pml_ucx) {
    finding.severity = Severity::note;
    finding.effect = fmt::format("none but a warning at start-up, since {} carries the job", at.verdict.through);
    finding.fix = {stacks::set("btl", "^openib")};
  } else if (stack.built_with("pml:ucx")) {
    finding.severity = Severity::warning;
    finding.effect = "openib cannot stand in for UCX, which does not carry the job either";
    finding.fix = {ByHand{"mend UCX, and do not set btl_openib_allow_ib beside it"}, stacks::set("btl", "^openib,uct")};
  } else {
    finding.effect = "this build has no UCX, so nothing drives InfiniBand";
    finding.fix = {stacks::set("btl_openib_allow_ib", "1"), ByHand{"or, better, build Open MPI with --with-ucx"}};
  }
  return {finding};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const Ports ports = ports_in(at, symptom);
  const bool older = at.version(StackKind::open_mpi).value_or(Version{4}) < Version{4};
  if (older ||
      (!ports.empty() && std::ranges::all_of(ports, [](PortRef port) { return port->link == Link::ethernet; })))
    return std::nullopt;
  Fix fix = use_ucx();
  if (!at.logged("ucx"))
    fix.emplace_back(
        ByHand{"only if this Open MPI has no UCX (ompi_info | grep ucx), use instead", "--mca btl_openib_allow_ib 1"});
  return suspicion(fmt::format("Open MPI 4 refuses {} for openib, by policy", device_in(symptom)),
                   "harmless if UCX or PSM2 carries the job; otherwise it runs over TCP", fix, check_in_job(at));
}

}  // namespace

extern const Rule k_rule{
    "openib-disabled-by-policy", Scope::job, "Open MPI 4 leaves InfiniBand to UCX", k_page, check, suspect};

}  // namespace ibdoctor::rules::openib_disabled_by_policy
