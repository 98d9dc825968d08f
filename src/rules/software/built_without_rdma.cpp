#include "rules/advice.hpp"

namespace ibdoctor::rules::built_without_rdma {
namespace {

constexpr std::string_view k_page = R"(
The library has no component that can drive this node's adapter: an Open MPI without UCX, openib, PSM or OFI, a ch3
build of MPICH, or a UCX without its verbs module. `configure` leaves such parts out without complaint when their
headers are missing, as they often are on a login node, in a container or in a conda package. A component whose
libraries are missing on this node counts as absent too.
)";

Fix rebuild(StackKind kind) {
  const std::string how = kind == StackKind::ucx     ? "--with-verbs --with-rdmacm"
                          : kind == StackKind::mpich ? "--with-device=ch4:ucx"
                                                     : "--with-ucx (--with-psm2 for Omni-Path)";
  return {ByHand{fmt::format(
      "use the site's own build, or install the development packages of rdma-core and UCX, and configure with {}",
      how)}};
}

Findings check(const Case& at) {
  const auto missing = at.decisions(Reason::not_built);
  if (at.best.empty() || missing.empty() ||
      (at.verdict.transport != Transport::tcp && at.verdict.transport != Transport::fails))
    return {};
  const bool in_ucx = contains(map_to(missing, &Decision::candidate), "UCX");
  // Any word about a port or a setting means that some component was there to try.
  const auto was_tried = [](const Decision& decision) {
    return !decision.port.empty() || decision.setting.has_value();
  };
  if (!in_ucx && std::ranges::any_of(at.verdict.decisions, was_tried)) return {};
  const Stack& stack = in_ucx ? *at.node.stack(StackKind::ucx) : at.node.stacks.front();
  return {{.summary = fmt::format("this {} cannot drive {}", stack.title(), in_words(port_names(at.best))),
           .evidence = map_to(missing,
                              [&](const Decision& decision) {
                                return Evidence{decision.candidate + ": " + decision.why, stack.library};
                              }),
           .effect = at.verdict.why,
           .fix = rebuild(stack.kind)}};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const bool in_ucx = symptom.signature.starts_with("ucx");
  return suspicion(fmt::format("this build of {} has no support for the adapter", in_ucx ? "UCX" : "MPI"),
                   "the job fails, or runs over TCP", rebuild(in_ucx ? StackKind::ucx : StackKind::open_mpi),
                   check_in_job(at));
}

}  // namespace

extern const Rule k_rule{
    "built-without-rdma", Scope::job, "The MPI library was built without RDMA support", k_page, check, suspect};

}  // namespace ibdoctor::rules::built_without_rdma
