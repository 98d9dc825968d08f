#include "rules/advice.hpp"

namespace ibdoctor::rules::queue_pairs_exhausted {
namespace {

constexpr std::string_view k_page = R"(
With reliable connections, each rank needs one or more queue pairs for every rank that it talks to. Many ranks per node
in a large job can use up the adapter's queue pairs, or the memory behind them. Datagram and dynamically connected
transports need a fixed number per rank.

A job that fails in the same way with two ranks has another cause, usually `memlock-limited`.
)";

std::optional<Finding> suspect(const Case& /*at*/, const Symptom& symptom) {
  const std::string& id = symptom.signature;
  const FixStep leaner =
      id.starts_with("ucx") ? FixStep(SetVariable{"UCX_TLS", "dc,ud,sm,self"})
      : id.starts_with("nccl")
          ? FixStep(SetVariable{"NCCL_IB_QPS_PER_CONNECTION", "1"})
          : FixStep(ByHand{"use a transport that needs no queue pair per peer, such as UCX's dc or ud"});
  return suspicion(fmt::format("{} has no queue pairs left for a job of this size", device_in(symptom)),
                   "further connections cannot be made, and the job aborts",
                   {leaner, ByHand{"or run fewer ranks on each node"}},
                   "rdma resource show, against ibv_devinfo -v | grep -w max_qp, while the job starts");
}

}  // namespace

extern const Rule k_rule{
    "queue-pairs-exhausted", Scope::job, "The adapter has run out of queue pairs", k_page, nullptr, suspect};

}  // namespace ibdoctor::rules::queue_pairs_exhausted
