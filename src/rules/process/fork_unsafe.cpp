#include "rules/advice.hpp"

namespace ibdoctor::rules::fork_unsafe {
namespace {

constexpr std::string_view k_page = R"(
After `fork()`, `system()` or `popen()`, a page that the adapter uses may be copied, and the adapter then reads and writes
the child's. Open MPI's openib warns of that, and libfabric's EFA provider aborts. Linux 5.12 and later copy such pages at
once, which makes forking safe. On older kernels, libibverbs can keep registered pages out of the child.
)";

std::optional<Finding> suspect(const Case& /*at*/, const Symptom& symptom) {
  const bool on_efa = has(symptom.signature, "efa");
  return suspicion(
      "the program starts a child process while it has memory registered",
      on_efa ? "libfabric aborts the job" : "before Linux 5.12, data can be corrupted or the job can crash",
      {SetVariable{on_efa ? "FI_EFA_FORK_SAFE" : "RDMAV_FORK_SAFE", "1"},
       ByHand{"or call fork, system and popen only before MPI_Init or after MPI_Finalize"}},
      "strace -f -e trace=process, on one rank");
}

}  // namespace

extern const Rule k_rule{"fork-unsafe", Scope::job, "The job forks while memory is registered",
                         k_page,        nullptr,    suspect};

}  // namespace ibdoctor::rules::fork_unsafe
