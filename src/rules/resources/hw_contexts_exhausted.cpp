#include "rules/advice.hpp"

namespace ibdoctor::rules::hw_contexts_exhausted {
namespace {

constexpr std::string_view k_page = R"(
On Omni-Path and TrueScale, each rank takes one of the adapter's hardware contexts, of which there is about one per core.
They run out when a node has more ranks than that, when each rank opens several endpoints, or when another job or a
left-over process holds them. PSM and PSM2 can share a context among several ranks of one job.
)";

std::optional<Finding> suspect(const Case& /*at*/, const Symptom& /*symptom*/) {
  return suspicion(
      "the ranks on a node need more of the adapter's contexts than are free",
      "the remaining ranks cannot open the adapter",
      {ByHand{"end left-over processes that hold contexts; this lists them", "fuser -v /dev/hfi1_* /dev/ipath*"},
       ByHand{"or let ranks share (PSM_SHAREDCONTEXTS on TrueScale; not with several endpoints per rank)",
              "export PSM2_SHAREDCONTEXTS=1"},
       ByHand{"or run fewer ranks on each node, or as root raise the hfi1 module's num_user_contexts"}},
      "cat /sys/class/infiniband/*/{nctxts,nfreectxts}, on the compute node");
}

}  // namespace

extern const Rule k_rule{
    "hw-contexts-exhausted", Scope::job, "The adapter has no free hardware context", k_page, nullptr, suspect};

}  // namespace ibdoctor::rules::hw_contexts_exhausted
