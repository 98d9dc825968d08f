#include "rules/advice.hpp"
#include "stacks/open_mpi/receive_queues.hpp"

namespace ibdoctor::rules::rdmacm_needs_per_peer_queue {
namespace {

constexpr std::string_view k_page = R"(
openib's rdmacm scheme accepts a port only if the first of `btl_openib_receive_queues` is a per-peer (`P`) queue. From
Open MPI 2.0 the default starts with a shared one. RoCE has no other scheme, so stock 2.0 to 4.1 drops every Mellanox
RoCE port with "No OpenFabrics connection schemes"; so it does InfiniBand ports when rdmacm is forced.

It is reported only when that keeps the job from RDMA. With UCX in the build, using UCX is the better fix.
)";

Fix per_peer_first(const Case& at) {
  const auto queues = at.settings.find("btl_openib_receive_queues");
  const std::string value = stacks::open_mpi::k_per_peer_queues;
  return queues ? stacks::change(*queues, value) : Fix{stacks::set("btl_openib_receive_queues", value)};
}

Findings check(const Case& at) {
  const Strings ports = filter(map_to(at.decisions(Reason::no_per_peer_queue), &Decision::port),
                               [&](const std::string& port) { return contains(port_names(at.best), port); });
  if (at.verdict.on_rdma() || ports.empty() ||
      stacks::lockable_memory(at.node).value_or(k_unlimited) < stacks::k_least_memlock)
    return {};
  const auto queues = at.settings.find("btl_openib_receive_queues");
  return {
      {.summary = fmt::format("rdmacm refuses {}, because the first receive queue is not per peer", in_words(ports)),
       .evidence = {queues ? stacks::seen(*queues)
                           : Evidence{"the default of btl_openib_receive_queues starts with a shared queue",
                                      at.node.mpi()->title()}},
       .effect = "openib has no connection scheme for the port, and drops it",
       .fix = per_peer_first(at)}};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const bool old_default = at.version(StackKind::open_mpi).value_or(Version{2}) < Version{2};
  if (at.settings.value("btl_openib_receive_queues", old_default ? "P" : "S").starts_with('P')) return std::nullopt;
  return suspicion(
      fmt::format("rdmacm refuses {}, because the first receive queue is not per peer", device_in(symptom)),
      "openib has no connection scheme for the port, and drops it", per_peer_first(at),
      "the same job with --mca btl_base_verbose 100, which gives rdmacm's reason");
}

}  // namespace

extern const Rule k_rule{
    "rdmacm-needs-per-peer-queue", Scope::job, "rdmacm needs a per-peer receive queue first", k_page, check, suspect};

}  // namespace ibdoctor::rules::rdmacm_needs_per_peer_queue
