#include "rules/repair/limits.hpp"

#include "rules/advice.hpp"
#include "rules/process/limit_lifting.hpp"
#include "rules/process/limit_origin.hpp"

namespace ibdoctor::rules {
namespace {

Finding small_limit(Severity severity, std::string summary, std::vector<Evidence> evidence, Fix fix) {
  return {.id = "memlock-limited",
          .severity = severity,
          .scope = Scope::node,
          .summary = std::move(summary),
          .evidence = std::move(evidence),
          .effect = "MPI cannot register its queues and buffers",
          .fix = std::move(fix)};
}

bool starts_jobs(const Service& service) {
  return scheduler_of_daemon(service.name) != Scheduler::none;
}

// slurmd raises its soft limit to the hard one.
std::uint64_t passed_on(const Service& service, const std::optional<Limit>& limit) {
  return !limit ? k_unlimited : service.name == "slurmd" ? limit->hard : limit->soft;
}

std::optional<Finding> limit_of_service(const Node& node, const Service& service, Severity at_most) {
  const std::uint64_t now = passed_on(service, service.running.value_or(Process{}).memlock);
  // One that runs in its unit shows what the next boot gives, whatever a wrapper adds to the unit's own limit.
  const bool shows_it = !service.is_set && service.running && service.running->memlock && !service.unit.empty() &&
                        service.running->unit == service.unit;
  const std::uint64_t at_boot = shows_it ? k_unlimited : passed_on(service, service.at_boot);
  const auto severity = memlock_severity(node, std::min(now, at_boot));
  if (!severity) return std::nullopt;
  const bool runs_so = now <= at_boot;
  return small_limit(
      std::min(*severity, runs_so || !service.running ? at_most : std::min(at_most, Severity::warning)),
      fmt::format("what {} starts {} lock only {} of memory", service.name, runs_so ? "may" : "after the next boot may",
                  in_bytes(std::min(now, at_boot))),
      {runs_so ? Evidence{"it runs with that limit", fmt::format("/proc/{}/limits", service.running->pid)}
               : Evidence{service.is_set ? "it gets that limit at boot"
                                         : "it sets no limit, and the default is that or less",
                          service.at_boot_source}},
      lift_for_daemon(node, *named(k_daemons, service.name)));
}

std::optional<Finding> limit_of_logins(Node node, Severity at_most) {
  node.subject = node.starters.login;
  const auto severity = node.subject.memlock ? memlock_severity(node, node.subject.memlock->soft) : std::nullopt;
  if (!severity) return std::nullopt;
  const LimitOrigin origin = hard_limit_origin(node);
  return small_limit(std::min(*severity, at_most),
                     fmt::format("a login may lock only {} of memory", in_bytes(node.subject.memlock->soft)),
                     origin.evidence, origin.fix);
}

}  // namespace

Findings limits_of_starters(const Node& node) {
  if (node.adapters && (stacks::judged_ports(node).empty() || is_submit_host_off_fabric(node))) return {};
  const std::vector<Service>& services = node.starters.services;
  // Where a scheduler starts the jobs, the other ways matter only to a site that uses them too.
  const bool has_scheduler = std::ranges::any_of(services, starts_jobs) || node.subject.scheduler != Scheduler::none;
  Findings findings;
  bool scheduler_is_limited = false;
  for (const Service& service : services) {
    const Severity others = has_scheduler ? Severity::note : Severity::warning;
    if (const auto finding = limit_of_service(node, service, starts_jobs(service) ? Severity::error : others)) {
      findings.push_back(*finding);
      scheduler_is_limited = scheduler_is_limited || starts_jobs(service);
    }
  }
  const bool is_lowered = node.starters.login.memlock_source.starts_with("/etc/security");
  const Severity for_logins = !has_scheduler                       ? Severity::error
                              : scheduler_is_limited || is_lowered ? Severity::warning
                                                                   : Severity::note;
  if (const auto finding = limit_of_logins(node, for_logins)) findings.push_back(*finding);
  if (named(services, "slurmd") != nullptr && node.system.slurm_propagates_memlock == true) {
    findings.push_back(small_limit(Severity::note, "a job submitted from a shell with a small limit gets that limit",
                                   {node.starters.propagation.value_or(
                                       Evidence{"Slurm propagates all limits by default", node.starters.slurm_conf})},
                                   {stop_propagation(node)}));
  }
  return findings;
}

}  // namespace ibdoctor::rules
