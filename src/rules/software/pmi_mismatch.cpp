#include "rules/advice.hpp"
#include "stacks/startup.hpp"

namespace ibdoctor::rules::pmi_mismatch {
namespace {

constexpr std::string_view k_page = R"(
Ranks find each other through their launcher. A program built with one MPI and started by another's `mpirun`, or by
`srun` without a matching `--mpi`, either aborts in `MPI_Init` or runs as many separate jobs, each of them rank 0 of 1.
No traffic reaches the fabric.

It is judged only for a named program: `ibdoctor check -- srun ./app`, or `srun ibdoctor check -- ./app`.
)";

Findings check(const Case& at) {
  const auto mismatch = stacks::launch_mismatch(at.node);
  if (!mismatch) return {};
  const Launch& launch = at.node.launch;
  const Stack& mpi = *at.node.mpi();
  return {{.summary = mismatch->what,
           .evidence = {{fmt::format("{} loads {}", base_name(launch.program), mpi.title()), mpi.library},
                        {"the launcher is " + name_of(launch.launcher), launch.source}},
           .effect = "the job aborts, or every rank runs alone",
           .fix = {mismatch->pmi.empty() ? ByHand{fmt::format("start it with the mpirun of {}", mpi.title())}
                                         : ByHand{"add to srun", "--mpi=" + mismatch->pmi}}}};
}

std::optional<Finding> suspect(const Case& /*at*/, const Symptom& /*symptom*/) {
  return suspicion("the launcher and the program's MPI library do not fit",
                   "the ranks cannot find each other; the fabric is not at fault",
                   {ByHand{"use the mpirun of the MPI that the program was built with, or srun with --mpi=pmix (Open "
                           "MPI) or --mpi=pmi2 (MPICH, Intel MPI)"}},
                   "ibdoctor check -- THE LAUNCH LINE");
}

}  // namespace

extern const Rule k_rule{"pmi-mismatch", Scope::job, "The launcher does not fit the program's MPI",
                         k_page,         check,      suspect};

}  // namespace ibdoctor::rules::pmi_mismatch
