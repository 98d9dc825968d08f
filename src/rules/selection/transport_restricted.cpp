#include "rules/advice.hpp"
#include "stacks/remedy.hpp"

namespace ibdoctor::rules::transport_restricted {
namespace {

constexpr std::string_view k_page = R"(
The node and the build could use RDMA, but a setting leaves it out: `pml`, `btl` or `mtl` of Open MPI, `UCX_TLS`, an IP
interface in `UCX_NET_DEVICES` (`ib0` means TCP over IPoIB), `FI_PROVIDER`, `I_MPI_FABRICS`, `NCCL_IB_DISABLE`. Such lines
are often added to silence a warning, and then stay. Debian's and Ubuntu's Open MPI ship with `pml = ^ucx` and
`btl = ^openib` in their system file. Naming a component that the build lacks, as `openib` on Open MPI 5, is fatal.

The fix is the smallest change with which the model ends on RDMA. A list that leaves the job an RDMA transport, such as
`btl = ^openib` beside UCX, is not reported.
)";

Findings check(const Case& at) {
  if (at.verdict.transport != Transport::tcp && at.verdict.transport != Transport::fails) return {};
  const auto remedy = stacks::find_remedy(at.node, at.settings, at.verdict);
  if (!remedy || remedy->culprits.empty()) return {};
  const auto spelt = map_to(remedy->culprits, [](const Setting& setting) { return stacks::seen(setting).text; });
  return {{.summary = fmt::format("{} keeps the job from RDMA", in_words(spelt)),
           .evidence = map_to(remedy->culprits, stacks::seen),
           .effect = at.verdict.why,
           .fix = remedy->fix}};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const std::string setting = symptom.detail("setting", "pml, btl, UCX_TLS, FI_PROVIDER or I_MPI_FABRICS");
  const auto current = at.settings.find(setting);
  Finding finding = suspicion(
      fmt::format("{} leaves the job no RDMA transport that works here", setting), "it fails, or runs over TCP",
      {ByHand{
          fmt::format("remove {} from the job's settings, or make it name a transport that the node has", setting)}},
      "ibdoctor params, and " + check_in_job(at));
  if (current) finding.evidence = {stacks::seen(*current)};
  return finding;
}

}  // namespace

extern const Rule k_rule{
    "transport-restricted", Scope::job, "A setting keeps the job from RDMA", k_page, check, suspect};

}  // namespace ibdoctor::rules::transport_restricted
