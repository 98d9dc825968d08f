#include "rules/advice.hpp"

namespace ibdoctor::rules::no_rdma_device {
namespace {

constexpr std::string_view k_page = R"(
`/sys/class/infiniband` lists no adapter: the node has none, its driver is not loaded, or a container or virtual
machine was not given it.

On a submit host that is normal. A host counts as one when a scheduler's commands are installed, its job daemon is not
running and ibdoctor is not inside a job. The finding is then a note with the line that checks a compute node.
)";

Fix find_the_card(const Subject& subject) {
  if (!subject.container.empty())
    return {ByHand{"see that the host has an adapter, with ibdoctor there"}, pass_devices(subject)};
  return {ByHand{"see whether the node has a card at all; if not, send the job to nodes that do",
                 "lspci | grep -iE 'infiniband|mellanox|omni-path'"},
          ByHand{"if it has, load its driver as root (mlx5_ib, mlx4_ib, hfi1, ...) and read what dmesg says"}};
}

Findings check(const Case& at) {
  const Node& node = at.node;
  if (!node.adapters || !node.adapters->empty() || !node.other_fabrics.empty()) return {};
  const Evidence evidence{"no adapter is listed", "/sys/class/infiniband"};
  if (is_submit_host(node)) {
    return {{.severity = Severity::note,
             .summary = "this is a submit host without an RDMA adapter",
             .evidence = {evidence},
             .effect = "nothing here tells how the compute nodes are",
             .fix = {ByHand{"check a compute node", as_job(node.system.scheduler, "ibdoctor check")}}}};
  }
  if (!node.idle_cards.empty() || blocks_all_drivers(node)) return {};  // other rules say more
  return {{.summary = "this node has no RDMA adapter",
           .evidence = {evidence},
           .effect = "traffic between nodes can only use TCP",
           .fix = find_the_card(node.subject)}};
}

std::optional<Finding> suspect(const Case& at, const Symptom& /*symptom*/) {
  if (!or_none(at.node.adapters).empty()) return std::nullopt;
  return suspicion("the job sees no RDMA adapter", "it fails, or uses TCP", find_the_card(at.node.subject),
                   check_in_job(at));
}

}  // namespace

extern const Rule k_rule{"no-rdma-device", Scope::node, "The node has no RDMA adapter", k_page, check, suspect};

}  // namespace ibdoctor::rules::no_rdma_device
