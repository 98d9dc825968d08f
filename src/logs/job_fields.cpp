#include "logs/pastes.hpp"
#include "model/launch.hpp"

namespace ibdoctor::logs {
namespace {

void take_host(Pastes& pastes, const Sighting& at) {
  pastes.current_host = at.detail("host");
}

void take_variable(Pastes& pastes, const Sighting& at) {
  pastes.add_setting({at.detail("name"), at.detail("value"), at.source, Layer::launch_line});
}

void take_launch_line(Pastes& pastes, const Sighting& at) {
  for (const Setting& setting : parse_launch_line(split("mpirun" + at.detail("options")), at.source).variables)
    pastes.add_setting(setting);
}

void take_component(Pastes& pastes, const Sighting& at) {
  pastes.add_component(lower(at.detail("framework") + ":" + at.detail("component")), at);
}

template <StackKind kind>
void take_stack(Pastes& pastes, const Sighting& at) {
  pastes.add_stack(kind, at);
}

template <Scheduler scheduler>
void take_scheduler(Pastes& pastes, const Sighting& /*at*/) {
  pastes.set_scheduler(scheduler);
}

constexpr auto k_job_fields = std::to_array<Field>({
    {R"(\[(?:[\w.-]+@){host}[ :][^\]]*\] ?[$#] |\[{host}\] [/~]\S* [$#] |\b[\w.-]+@{host}:[/~]\S* ?[$#>] )", take_host},
    {R"(<<Starting on {host}>>)", take_host},
    {R"(\b(?:mpirun|mpiexec|orterun|prterun)(?P<options>(?: -[^ ]+(?: [^- ][^ ]*){0,2})+))", take_launch_line},
    {R"(\bexport (?P<name>\w+)={value})", take_variable},
    {R"(open-?mpi[a-z0-9_-]*?[-/]v?{version}|Open MPI\)?:? v?{version})", take_stack<StackKind::open_mpi>, true},
    {R"(\bMCA (?P<framework>btl|pml|mtl|osc): (?P<component>\w+) \(MCA v)", take_component},
    {R"(UCX INFO Version {version}|\bucx[-/]{version})", take_stack<StackKind::ucx>, true},
    {R"(\b(?:srun|slurmstepd|sbatch): )", take_scheduler<Scheduler::slurm>, true},
    {R"(Job <\d+> is submitted)", take_scheduler<Scheduler::lsf>, true},
});

}  // namespace

std::span<const Field> job_fields() {
  return k_job_fields;
}

}  // namespace ibdoctor::logs
