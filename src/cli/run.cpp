#include <cstring>
#include <thread>

#include "cli/common.hpp"
#include "model/job.hpp"
#include "report/json.hpp"
#include "report/steps.hpp"
#include "rules/diagnose.hpp"
#include "stacks/run/plan.hpp"
#include "sys/file.hpp"
#include "sys/launch.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

using collect::Group;

constexpr int k_refused = 125;
constexpr int k_cannot_execute = 126;

// A launcher kills the job when the first rank exits, so the silent ranks let the one that speaks go first.
constexpr std::chrono::seconds k_head_start{3};

Node load_rank(const Options& options, std::set<Group> groups) {
  groups.insert({Group::providers, Group::stacks});
  Node node = load_node(options, {.groups = groups, .as_itself = !options.dry_run || options.root.empty()});
  // A snapshot's MPI may be just that of the mpirun on its PATH.
  if (node.launch.program.empty() && !options.from.empty() && options.stacks.empty()) node.stacks.clear();
  return node;
}

void say(const Node& node, const std::string& line) {
  sys::write_all(STDERR_FILENO,
                 printable(fmt::format("ibdoctor{}: {}", node.host.empty() ? "" : " on " + node.host, line)) + "\n");
}

// The usual path gathers little, so the cause is looked for only now. Standard input can be read only once.
Report cause_of_refusal(const Options& options, const Node& known) {
  Node node = options.from.empty() ? load_rank(options, {Group::software, Group::origins}) : known;
  stacks::run::make_plan(node, {});
  Report report = rules::diagnose(node);
  std::erase_if(report.findings, [&](const Finding& finding) {
    return finding.severity == Severity::note && &finding != &report.findings.front();
  });
  return report;
}

void tell(const Node& node, const Plan& plan, const Report& cause, bool refuses) {
  for (const std::string& note : plan.notes) say(node, note);
  if (refuses) sys::write_all(STDERR_FILENO, report::as_refusal(cause));
  if (!plan.can_use_rdma && !refuses)
    say(node, "warning: going on without RDMA: " +
                  (cause.findings.empty() ? cause.conclusion : cause.findings.front().summary));
}

std::string for_eval(const Plan& plan) {
  std::string text = plan.memlock ? soft_limit_line(*plan.memlock) + "\n" : "";
  for (const SetVariable& variable : plan.variables) text += printable(report::shell_form(variable)) + "\n";
  return text;
}

// Slurm takes all after the "=" as the value.
std::string for_task_prolog(const Plan& plan) {
  std::string text;
  for (const SetVariable& variable : plan.variables)
    text += printable(fmt::format("export {}={}", variable.name, *variable.value)) + "\n";
  return text;
}

int start(const Options& options, const Plan& plan) {
  if (plan.memlock) sys::set_soft_memlock(*plan.memlock);
  for (const SetVariable& variable : plan.variables) setenv(variable.name.c_str(), variable.value->c_str(), 1);
  const int error = sys::become(options.launch_line);
  say({}, fmt::format("cannot run '{}': {}", options.launch_line.front(), std::strerror(error)));
  return error == ENOENT ? sys::k_not_found : k_cannot_execute;
}

}  // namespace

int run(const Options& options) {
  const bool describes_another_node = !options.root.empty() || !options.from.empty();
  if (!options.dry_run && options.launch_line.empty())
    throw Error("run needs a program, as in 'ibdoctor run -- ./app'");
  if (!options.dry_run && describes_another_node)
    throw Error("--root and --from describe another node, so they need --dry-run");

  Node node = load_rank(options, {});
  const Plan plan = stacks::run::make_plan(node, {options.allow_tcp, options.bind == "nearest"});
  const bool refuses = !plan.can_use_rdma && !options.allow_tcp;
  const bool speaks = local_rank_of(node.subject.environment).value_or(0) == 0;
  const Report cause = !plan.can_use_rdma && (speaks || options.dry_run) ? cause_of_refusal(options, node) : Report{};
  if (speaks) tell(node, plan, cause, refuses);
  if (options.dry_run && options.format == "json") {
    print(report::as_json(plan, cause));
  } else if (options.dry_run && !refuses) {
    print(options.format == "prolog" ? for_task_prolog(plan) : for_eval(plan));
  }
  if (refuses && !speaks && !options.dry_run) std::this_thread::sleep_for(k_head_start);
  return refuses ? k_refused : options.dry_run ? 0 : start(options, plan);
}

}  // namespace ibdoctor::cli
