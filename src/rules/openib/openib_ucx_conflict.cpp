#include "rules/advice.hpp"
#include "stacks/open_mpi/route.hpp"

namespace ibdoctor::rules::openib_ucx_conflict {
namespace {

constexpr std::string_view k_page = R"(
`btl_openib_allow_ib` makes the openib BTL open InfiniBand ports that UCX drives too. On Open MPI 4.0 this has been
seen to end in a segmentation fault with "invalid permissions for mapped object". The mechanism is not established; a
clash between the memory hooks of Open MPI and of UCX, through the `uct` BTL, is the likely one. On 4.1 it wastes
queues and registered memory, and is a warning.

The fix leaves InfiniBand to UCX, and excludes both BTLs. `btl_openib_allow_ib` in a build without UCX, or with
`pml = ob1`, is right and is not reported.
)";

Fix leave_it_to_ucx(const Case& at) {
  const auto allow = at.settings.find("btl_openib_allow_ib");
  Fix fix = allow ? stacks::change(*allow, std::nullopt) : Fix{};
  append(fix, {stacks::set("pml", "ucx"), stacks::set("btl", "^openib,uct")});
  return fix;
}

Findings check(const Case& at) {
  if (!stacks::open_mpi::openib_contends_with_ucx(at.node, at.settings)) return {};
  const bool crashes = at.version(StackKind::open_mpi) < Version{4, 1};
  return {{.severity = crashes ? Severity::error : Severity::warning,
           .confidence = crashes ? Confidence::likely : Confidence::certain,
           .summary = "openib and UCX both drive the InfiniBand ports",
           .evidence = {stacks::seen(*at.settings.find("btl_openib_allow_ib"))},
           .effect = crashes ? "Open MPI 4.0 is likely to crash at start-up"
                             : "openib takes queues and registered memory that it never uses",
           .fix = leave_it_to_ucx(at)}};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  // UCX's handler reports every crash of the program, so by itself it says nothing about openib.
  const bool allowed = at.settings.enabled("btl_openib_allow_ib");
  if (symptom.signature == "ucx-caught-signal" && !allowed) return std::nullopt;
  Finding finding = suspicion("openib and UCX both drive the InfiniBand ports", "Open MPI 4.0 can crash at start-up",
                              leave_it_to_ucx(at), "the same job with --mca pml ucx --mca btl ^openib,uct");
  if (allowed) {
    finding.confidence = Confidence::likely;
    finding.evidence = {stacks::seen(*at.settings.find("btl_openib_allow_ib"))};
  }
  return finding;
}

}  // namespace

extern const Rule k_rule{
    "openib-ucx-conflict", Scope::job, "openib contends with UCX for InfiniBand", k_page, check, suspect};

}  // namespace ibdoctor::rules::openib_ucx_conflict
