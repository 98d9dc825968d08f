#include "rules/process/limit_origin.hpp"

#include "rules/advice.hpp"

namespace ibdoctor::rules {
namespace {

const Daemon* starter_of(const Node& node) {
  const Subject& subject = node.subject;
  return first_where(k_daemons, [&](const Daemon& daemon) {
    if (daemon.scheduler == Scheduler::none) return false;
    const auto is_its_process = [&](const Process& process) {
      return scheduler_of_daemon(process.name) == daemon.scheduler;
    };
    return subject.scheduler == daemon.scheduler || daemon.has_unit(subject.unit) ||
           std::ranges::any_of(subject.ancestors, is_its_process);
  });
}

const LoginLimit* lifting_line(const Node& node) {
  return first_where(node.system.login_limits, [&](const LoginLimit& line) {
    return is_one_of(line.domain, {"*", node.subject.user}) && line.bytes > node.subject.memlock->soft &&
           line.type != "hard";
  });
}

// Drop-ins are read in the order of their names, and `systemctl edit` writes override.conf.
template <typename Steps = Fix>
Steps lift_for_unit(const std::string& unit) {
  const bool is_known = std::ranges::any_of(k_daemons, [&](const Daemon& daemon) { return daemon.has_unit(unit); });
  return {WriteFile{fmt::format("/etc/systemd/system/{}.d/zz-ibdoctor-memlock.conf", unit),
                    "[Service]\nLimitMEMLOCK=infinity\n",
                    is_known ? "" : fmt::format("it lifts the limit of all that {} starts", unit)},
          RunCommand{{"systemctl", "daemon-reload"}}, RunCommand{{"systemctl", "restart", unit}, true}};
}

// Under cgroup v2 a Slurm task sits in slurmstepd.scope, so the daemon's own unit is the better witness.
std::string unit_of(const Node& node, const Daemon& daemon) {
  if (const Service* service = named(node.starters.services, daemon.name); service != nullptr && !service->unit.empty())
    return service->unit;
  const Process* running = named(node.system.daemons, daemon.name);
  if (running != nullptr && !running->unit.empty() && !running->unit.starts_with("ssh")) return running->unit;
  if (daemon.has_unit(node.subject.unit)) return node.subject.unit;
  return split(daemon.units).front();
}

ByHand lift_for_script(const Daemon& daemon, const Service& service) {
  const std::string line = "ulimit -l unlimited";
  const std::string usual = daemon.scheduler == Scheduler::slurm ? "/etc/sysconfig/slurm" : "its start script";
  const std::string& file = !service.settings_file.empty() ? service.settings_file : service.script;
  ByHand step{fmt::format("as root, add this line near the top of {}, then restart {}", file.empty() ? usual : file,
                          daemon.name),
              line};
  if (!service.settings_file.empty())
    step.automated = {EditLine{service.settings_file, 0, line}, RunCommand{{service.script, "restart"}, true}};
  return step;
}

// pam_limits ranks a line for a user or a group above any for "*", and among equals takes the last file's.
WriteFile lift_for_logins(const std::string& domain, const std::string& source_to_beat = "") {
  const std::string other = base_name(cut(source_to_beat, ".conf:").first);
  const std::string stem = fmt::format("/etc/security/limits.d/{}-ibdoctor-memlock", other < "zz" ? "zz" : other + "z");
  const std::string content = domain + " - memlock unlimited\n";
  if (domain == "*") return {stem + ".conf", content};
  return {fmt::format("{}-{}.conf", stem, base_name(domain)), content, "the site has chosen the limit of " + domain};
}

// The last line that gives the subject's limit. Whether it is in a group is not always known, so those come second.
const LoginLimit* lowering_line(const Node& node) {
  const LoginLimit* found = nullptr;
  for (const LoginLimit& line : node.system.login_limits) {
    if (line.bytes != node.subject.memlock->soft) continue;
    if (line.source == node.subject.memlock_source) return &line;
    const bool may_be_member = line.domain.starts_with('@') && node.subject.kind != SubjectKind::user;
    if (is_one_of(line.domain, {"*", node.subject.user}) || (may_be_member && found == nullptr)) found = &line;
  }
  return found;
}

LimitOrigin from_daemon(const Node& node, const Daemon& daemon) {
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
  const LoginLimit* lowering = lowering_line(node);
  const auto lifts_it_later = [&](const LoginLimit& line) {
    return &line > lowering && line.domain == lowering->domain && line.bytes > lowering->bytes && line.type != "hard";
  };
  if (lowering != nullptr && std::ranges::none_of(node.system.login_limits, lifts_it_later)) {
    return {{{"the limit is set for logins", lowering->source}},
            {ByHand{fmt::format("as root, make the value at {} 'unlimited'", lowering->source),
                    "",
                    {lift_for_logins(lowering->domain, lowering->source)}},
             log_in}};
  }
  if (const LoginLimit* line = lifting_line(node)) {
    return {{{"limits.d lifts it, but this session did not get that", line->source}},
            {log_in,
             ByHand{"if the limit stays, remove any 'ulimit -l' from the shell's start-up files, and see that sshd has "
                    "'UsePAM yes' and pam_limits.so in /etc/pam.d/sshd"}}};
  }
  return {{{fmt::format("the limit comes from {}, and nothing in /etc/security/limits.d lifts it",
                        by_ssh ? "sshd" : "the login")}},
          {lift_for_logins("*"), log_in}};
}

// Slurm refuses a file that has both keys.
std::string without_memlock(const std::string& line) {
  const auto [key, list] = cut(line, "=");
  Strings names = split(list, ", \t");
  const std::string except = "PropagateResourceLimitsExcept=";
  if (lower(trim(key)).ends_with("except") && lower(trim(list)) != "none" && !names.empty())
    return except + join(names, ",") + ",MEMLOCK";
  if (names.empty() || is_one_of(lower(trim(list)), {"all", "none"})) return except + "MEMLOCK";
  std::erase_if(names, [](const std::string& name) { return has(lower(name), "memlock"); });
  return "PropagateResourceLimits=" + (names.empty() ? "NONE" : join(names, ","));
}

}  // namespace

std::optional<Severity> memlock_severity(const Node& node, std::uint64_t limit) {
  if (limit < stacks::k_least_memlock) return Severity::error;
  if (limit < 2 * stacks::k_least_memlock) return Severity::warning;
  if (limit < k_comfortable_memlock && limit < node.system.memory.value_or(0) / 16) return Severity::note;
  return std::nullopt;
}

Fix lift_for_daemon(const Node& node, const Daemon& daemon) {
  const Service* found = named(node.starters.services, daemon.name);
  const Service service = found != nullptr ? *found : Service{};
  const bool by_script = node.system.systemd == false || !service.script.empty();
  if (daemon.scheduler == Scheduler::grid_engine) {
    return {ByHand{"as a manager, run qconf -mconf and add to execd_params",
                   "S_MEMORYLOCKED=infinity,H_MEMORYLOCKED=infinity",
                   service.unit.empty() ? lift_for_script(daemon, service).automated
                                        : lift_for_unit<std::vector<Action>>(service.unit)}};
  }
  return by_script ? Fix{lift_for_script(daemon, service)} : lift_for_unit(unit_of(node, daemon));
}

ByHand stop_propagation(const Node& node) {
  const auto& [path, line] = std::tie(node.starters.slurm_conf, node.starters.propagation);
  ByHand step{"for everybody, add to slurm.conf", without_memlock(line ? line->text : "")};
  const std::string risk = "slurm.conf must then be copied to every node and submit host";
  // That one is a cache of the controller's. Without the line's place, the key may be in a file that is included.
  if (!path.empty() && !path.starts_with("/run/") && node.system.slurm_propagates_memlock == true)
    step.automated = {line ? replacing(line->source, step.line, risk) : EditLine{path, 0, step.line, {}, risk}};
  return step;
}

LimitOrigin soft_limit_origin(const Node& node) {
  const std::uint64_t hard = node.subject.memlock->hard;
  const std::string raise = "ulimit -S -l " + (hard == k_unlimited ? "unlimited" : std::to_string(hard / 1024));
  const Daemon* daemon = starter_of(node);
  if (daemon == nullptr || daemon->scheduler != Scheduler::slurm || node.system.slurm_propagates_memlock == false) {
    return {
        {{"only the soft limit is low, and any user may raise that"}},
        {ByHand{"on every node, before the program starts (in the shell's start-up file or a wrapper), run", raise}}};
  }
  const auto submit_host = node.subject.environment.find("SLURM_SUBMIT_HOST");
  const std::string place = submit_host == node.subject.environment.end() ? "" : " on " + submit_host->second;
  ByHand for_everybody = stop_propagation(node);
  for_everybody.text.insert(0, "or, ");
  return {{{fmt::format("Slurm propagates the soft limit of the submitting shell{}; this node's limits.d plays no part",
                        place)}},
          {ByHand{"keep the node's own limit by adding to srun or sbatch", "--propagate=NONE"}, for_everybody}};
}

LimitOrigin hard_limit_origin(const Node& node) {
  // Apptainer and Enroot leave the caller's limits as they are.
  if (is_one_of(node.subject.container, {"docker", "podman", "kubernetes"}))
    return from_container(node.subject.container);
  if (const Daemon* daemon = starter_of(node)) return from_daemon(node, *daemon);
  if (const std::string& unit = node.subject.unit; !unit.empty() && !unit.starts_with("ssh")) {
    return {{{fmt::format("the limit comes from {}; limits.d reaches logins only", unit)}}, lift_for_unit(unit)};
  }
  return from_login(node);
}

}  // namespace ibdoctor::rules
