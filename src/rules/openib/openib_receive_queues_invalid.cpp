#include "rules/advice.hpp"
#include "stacks/open_mpi/receive_queues.hpp"

namespace ibdoctor::rules::openib_receive_queues_invalid {
namespace {

constexpr std::string_view k_page = R"(
`btl_openib_receive_queues` is a list of queues joined by colons, each `P`, `S` or `X` and then its buffer size, number of
buffers and further limits. One bad queue makes openib withdraw altogether, and the job runs over TCP. The last queue
must hold the largest message fragment, and all nodes of a job must use the same list.
)";

Findings check(const Case& at) {
  const auto refused = at.decisions(Reason::bad_queues);
  if (refused.empty()) return {};
  const Setting& setting = *refused.front().setting;
  return {{.summary = "btl_openib_receive_queues is invalid: " + refused.front().why,
           .evidence = {stacks::seen(setting)},
           .effect = "openib withdraws",
           .fix = stacks::change(setting, stacks::open_mpi::k_per_peer_queues)}};
}

std::optional<Finding> suspect(const Case& /*at*/, const Symptom& /*symptom*/) {
  return suspicion("openib's receive queues are invalid, or differ between adapters",
                   "openib withdraws, or cannot connect",
                   {stacks::set("btl_openib_receive_queues", stacks::open_mpi::k_per_peer_queues)},
                   "ibdoctor params receive_queues");
}

}  // namespace

extern const Rule k_rule{
    "openib-receive-queues-invalid", Scope::job, "openib refuses its receive queues", k_page, check, suspect};

}  // namespace ibdoctor::rules::openib_receive_queues_invalid
