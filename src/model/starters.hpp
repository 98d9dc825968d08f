#pragma once

#include <array>

#include "model/system.hpp"
#include "util/lists.hpp"

// What starts a user's programs, and so gives them their limits.
namespace ibdoctor {

struct Daemon {
  std::string_view name;
  Scheduler scheduler;
  std::string_view units;    // the usual one first
  std::string_view scripts;  // under /etc/init.d, the usual one first
  std::string_view worker;   // stands for a running job or container, as does any child of the daemon
  bool workers_survive;      // a restart that signals the daemon alone

  // Grid Engine's has the cluster's name in it: "sgeexecd.p6444.service".
  bool has_unit(std::string_view unit) const {
    return contains(split(units), std::string(cut(unit, ".").first) + ".service");
  }
};

inline constexpr auto k_daemons = std::to_array<Daemon>({
    {"slurmd", Scheduler::slurm, "slurmd.service slurm.service", "slurm slurmd", "slurmstepd", true},
    {"sbatchd", Scheduler::lsf, "lsfd.service lsf.service lsfd-sbatchd.service", "lsf", "", false},
    {"pbs_mom", Scheduler::pbs, "pbs.service pbs_mom.service torque-mom.service", "pbs pbs_mom torque-mom", "", false},
    {"sge_execd", Scheduler::grid_engine, "sgeexecd.service gridengine-exec.service", "sgeexecd gridengine-exec",
     "sge_shepherd", false},
    {"sshd", Scheduler::none, "ssh.service sshd.service", "sshd ssh", "", true},
    {"dockerd", Scheduler::none, "docker.service", "docker", "containerd-shim", false},
    {"containerd", Scheduler::none, "containerd.service", "", "containerd-shim", true},
    {"crio", Scheduler::none, "crio.service", "", "conmon", true},
});

// One of those daemons, as this node has it.
struct Service {
  std::string name{};
  std::string unit{};           // empty without systemd
  std::string script{};         // the init script, without systemd
  std::string settings_file{};  // which that script reads
  std::optional<Limit> at_boot{};
  std::string at_boot_source{};
  bool is_set = false;  // by a line, rather than by default
  std::optional<Process> running{};
  bool restart_ends_work = false;
};

// Only `fix` gathers these, and no snapshot holds them.
struct Starters {
  bool image = false;  // a tree of a system that is not running
  std::vector<Service> services{};
  std::vector<DeviceNode> nodes_at_boot{};
  Subject login{};
  std::string slurm_conf{};
  std::optional<Evidence> propagation{};  // its line that says which limits Slurm propagates
};

}  // namespace ibdoctor
