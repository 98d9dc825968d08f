#include "rules/process/limit_origin.hpp"

#include "rules/advice.hpp"

namespace ibdoctor::rules {
namespace {

struct JobDaemon {
  Scheduler scheduler;
  std::string_view name;
  std::string_view units;  // the usual one first
  std::string_view start_script;
};

constexpr auto k_job_daemons = std::to_array<JobDaemon>({
    {Scheduler::slurm, "slurmd", "slurmd.service slurm.service", "/etc/sysconfig/slurm"},
    {Scheduler::lsf, "sbatchd", "lsfd.service lsf.service lsfd-sbatchd.service", "/etc/init.d/lsf"},
    {Scheduler::pbs, "pbs_mom", "pbs.service pbs_mom.service torque-mom.service", "the start script of pbs_mom"},
    {Scheduler::grid_engine, "sge_execd", "sgeexecd.service gridengine-exec.service", ""},
});

const JobDaemon* starter_of(const Node& node) {
  const Subject& subject = node.subject;
  return first_where(k_job_daemons, [&](const JobDaemon& daemon) {
    const auto is_its_process = [&](const Process& process) {
      return scheduler_of_daemon(process.name) == daemon.scheduler;
    };
    return subject.scheduler == daemon.scheduler || contains(split(daemon.units), subject.unit) ||
           std::ranges::any_of(subject.ancestors, is_its_process);
  });
}

const LoginLimit* lifting_line(const Node& node) {
  return first_where(node.system.login_limits, [&](const LoginLimit& line) {
    return is_one_of(line.domain, {"*", node.subject.user}) && line.bytes > node.subject.memlock->soft &&
           line.type != "hard";
  });
}

Fix lift_for_unit(const std::string& unit) {
  return {WriteFile{fmt::format("/etc/systemd/system/{}.d/90-ibdoctor-memlock.conf", unit),
                    "[Service]\nLimitMEMLOCK=infinity\n"},
          RunCommand{{"systemctl", "daemon-reload"}}, RunCommand{{"systemctl", "restart", unit}, true}};
}

// Under cgroup v2 a Slurm task sits in slurmstepd.scope, so the daemon's own unit is the better witness.
std::string unit_of(const Node& node, const JobDaemon& daemon) {
  const Process* running = named(node.system.daemons, daemon.name);
  if (running != nullptr && !running->unit.empty() && !running->unit.starts_with("ssh")) return running->unit;
  if (contains(split(daemon.units), node.subject.unit)) return node.subject.unit;
  return split(daemon.units).front();
}

Fix lift_for_daemon(const Node& node, const JobDaemon& daemon) {
  if (daemon.scheduler == Scheduler::grid_engine) {
    return {ByHand{"as a manager, run qconf -mconf and add to execd_params",
                   "S_MEMORYLOCKED=infinity,H_MEMORYLOCKED=infinity"}};
  }
  if (node.system.systemd != false) return lift_for_unit(unit_of(node, daemon));
  return {ByHand{
      fmt::format("as root, add this line near the top of {}, then restart {}", daemon.start_script, daemon.name),
      "ulimit -l unlimited"}};
}

LimitOrigin from_daemon(const Node& node, const JobDaemon& daemon) {
  const Process* running = named(node.system.daemons, daemon.name);
  const std::string source = running != nullptr ? fmt::format("/proc/{}/limits", running->pid) : "";
  if (running != nullptr && running->memlock && running->memlock->hard > node.subject.memlock->hard) {
    return {
        {{fmt::format("{} itself has a hard limit of {}, so the job's was lowered later", daemon.name,
                      limit_text(running->memlock->hard)),
          source}},
        {ByHand{"remove the 'ulimit -l' from the job script, the shell's start-up files or the prolog, or the memlock "
                "line that PAM applies to jobs"}}};
  }
  const std::string name = node.system.systemd != false ? unit_of(node, daemon) : std::string(daemon.name);
  LimitOrigin origin{
      {{fmt::format("the limit comes from {}, which starts {}'s jobs", name, title_of(daemon.scheduler)), source}},
      lift_for_daemon(node, daemon)};
  if (const LoginLimit* line = lifting_line(node))
    origin.evidence.push_back(
        {"limits.d lifts it for logins only; a daemon started at boot never passes through PAM", line->source});
  return origin;
}

LimitOrigin from_container(const std::string& runtime) {
  const Evidence evidence{
      fmt::format("the limit comes from the container runtime ({}); limits.d does not reach it", runtime)};
  if (runtime != "kubernetes") return {{evidence}, {ByHand{"start the container with", "--ulimit memlock=-1:-1"}}};
  return {{evidence},
          {ByHand{"on the host, set LimitMEMLOCK=infinity for containerd.service (or crio.service), restart it and "
                  "start the pod anew; or run the container as root with the capability IPC_LOCK"}}};
}

LimitOrigin from_login(const Node& node) {
  const bool by_ssh =
      std::ranges::any_of(node.subject.ancestors, [](const Process& one) { return one.name.starts_with("sshd"); }) ||
      node.subject.unit.starts_with("ssh");
  const ByHand log_in{"log in again"};
  const auto* lowering = first_where(node.system.login_limits, [&](const LoginLimit& line) {
    return line.bytes == node.subject.memlock->soft &&
           (is_one_of(line.domain, {"*", node.subject.user}) || line.domain.starts_with('@'));
  });
  if (lowering != nullptr) {
    return {{{"the limit is set for logins", lowering->source}},
            {ByHand{fmt::format("as root, make the value at {} 'unlimited'", lowering->source)}, log_in}};
  }
  if (const LoginLimit* line = lifting_line(node)) {
    return {{{"limits.d lifts it, but this session did not get that", line->source}},
            {log_in,
             ByHand{"if the limit stays, remove any 'ulimit -l' from the shell's start-up files, and see that sshd has "
                    "'UsePAM yes' and pam_limits.so in /etc/pam.d/sshd"}}};
  }
  return {{{fmt::format("the limit comes from {}, and nothing in /etc/security/limits.d lifts it",
                        by_ssh ? "sshd" : "the login")}},
          {WriteFile{"/etc/security/limits.d/90-ibdoctor-memlock.conf", "* - memlock unlimited\n"}, log_in}};
}

}  // namespace

LimitOrigin soft_limit_origin(const Node& node) {
  const std::uint64_t hard = node.subject.memlock->hard;
  const std::string raise = "ulimit -S -l " + (hard == k_unlimited ? "unlimited" : std::to_string(hard / 1024));
  const JobDaemon* daemon = starter_of(node);
  if (daemon == nullptr || daemon->scheduler != Scheduler::slurm || node.system.slurm_propagates_memlock == false) {
    return {
        {{"only the soft limit is low, and any user may raise that"}},
        {ByHand{"on every node, before the program starts (in the shell's start-up file or a wrapper), run", raise}}};
  }
  const auto submit_host = node.subject.environment.find("SLURM_SUBMIT_HOST");
  const std::string place = submit_host == node.subject.environment.end() ? "" : " on " + submit_host->second;
  return {{{fmt::format("Slurm propagates the soft limit of the submitting shell{}; this node's limits.d plays no part",
                        place)}},
          {ByHand{"keep the node's own limit by adding to srun or sbatch", "--propagate=NONE"},
           ByHand{"or, for everybody, add to slurm.conf", "PropagateResourceLimitsExcept=MEMLOCK"}}};
}

LimitOrigin hard_limit_origin(const Node& node) {
  // Apptainer and Enroot leave the caller's limits as they are.
  if (is_one_of(node.subject.container, {"docker", "podman", "kubernetes"}))
    return from_container(node.subject.container);
  if (const JobDaemon* daemon = starter_of(node)) return from_daemon(node, *daemon);
  if (const std::string& unit = node.subject.unit; !unit.empty() && !unit.starts_with("ssh")) {
    return {{{fmt::format("the limit comes from {}; limits.d reaches logins only", unit)}}, lift_for_unit(unit)};
  }
  return from_login(node);
}

}  // namespace ibdoctor::rules
