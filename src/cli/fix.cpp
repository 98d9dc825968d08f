#include <filesystem>

#include "cli/nodes.hpp"
#include "judge/check.hpp"
#include "judge/repairs.hpp"
#include "model/messages.hpp"
#include "repair/apply.hpp"
#include "repair/plan.hpp"
#include "report/emit.hpp"
#include "report/json.hpp"
#include "report/repairs.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

// A repair can uncover another, as when a module brings an adapter whose nodes are closed.
constexpr int k_most_repair_rounds = 3;

struct Inspection {
  Report report;
  Repairs repairs;
  Findings arisen{};  // alarms that the node did not have before the repairs
};

bool may_change_files(const Options& options) {
  return !options.root.empty() || geteuid() == 0;
}

bool is_ready(const Repair& repair) {
  return repair.state == RepairState::ready;
}

bool same_finding(const Repair& one, const Repair& other) {
  return one.finding.id == other.finding.id && one.finding.summary == other.finding.summary;
}

Strings chosen_rules(const Options& options) {
  return map_to(options.only, [](const std::string& id) { return std::string(rule_named(id).id); });
}

sys::Tree tree_to_repair(const Options& options) {
  sys::Tree tree = tree_of(options);
  tree.distrust_users();
  return tree;
}

Inspection inspect(const Options& options) {
  const Strings only = chosen_rules(options);
  collect::Request request;
  request.groups.insert(collect::Group::starters);
  const Node node = load_node(options, request);
  const bool emits = !options.emit.empty();
  Repairs wanted = judge::wanted_repairs(
      node, may_change_files(options) || emits ? advice::Reach::installation : advice::Reach::job);
  Report report = judge::check(node);
  if (node.host.starters.image)
    report.remarks = {
        "Judged as an image, from its units, limits, modules and udev rules. MPI's settings need a running node."};
  Strings notes;
  std::erase_if(wanted, [&](const Repair& repair) {
    if (!only.empty()) return !contains(only, repair.finding.id);
    if (repair.finding.severity == Severity::note) add_once(notes, repair.finding.id);
    return repair.finding.severity == Severity::note;
  });
  if (!notes.empty())
    report.remarks.push_back(fmt::format("Notes are left out; --only {} takes them in.", join(notes, ",")));
  sys::Tree tree = tree_to_repair(options);
  Repairs repairs = repair::plan(tree, wanted, {options.unsafe, tree.live() || emits, options.restart});
  for (Repair& rest : emits || options.apply ? Repairs{} : repair::unfinished(tree, only)) {
    rest.finding.hosts = split(node.host.name);
    if (std::ranges::none_of(repairs, [&](const Repair& one) { return is_ready(one) && same_finding(one, rest); }))
      repairs.push_back(rest);
  }
  return {report, repairs};
}

// What was done, with its outcome, and then what is left.
Repairs outcome_of(Repairs done, Repairs now) {
  for (Repair& repair : done) {
    const auto is_the_same = [&](const Repair& other) { return same_finding(repair, other); };
    if (std::erase_if(now, is_the_same) > 0 || repair.state == RepairState::failed) continue;
    repair.state = RepairState::cleared;
    std::erase_if(repair.left, is_step<RunCommand>);
  }
  append(done, now);
  return done;
}

Inspection carry_out(const Options& options) {
  const sys::Editor editor(options.root);
  sys::Tree tree = tree_to_repair(options);
  Inspection now = inspect(options);
  const Findings before = now.report.findings;
  Repairs done = repair::resume(editor, tree, chosen_rules(options));
  for (Repair& repair : done) repair.finding.hosts = split(now.report.host);
  if (!done.empty()) now = inspect(options);
  for (int round = 0; round < k_most_repair_rounds; ++round) {
    Repairs ready = filter(
        now.repairs, [&](const Repair& repair) { return is_ready(repair) && (round == 0 || repair.changes_files()); });
    if (ready.empty()) break;
    repair::apply(editor, tree, ready);
    append(done, ready);
    now = inspect(options);
  }
  now.repairs = outcome_of(done, now.repairs);
  now.arisen = filter(now.report.findings, [&](const Finding& finding) {
    return finding.severity != Severity::note && std::ranges::none_of(before, [&](const Finding& old) {
             return old.id == finding.id && old.severity >= finding.severity;
           });
  });
  if (std::ranges::any_of(done, &Repair::changes_files))
    now.report.remarks.emplace_back("'ibdoctor fix --undo' takes the changes back.");
  return now;
}

std::string conclusion_on(const Repairs& repairs, const Options& options) {
  const std::array<std::string, 6> phrases{
      may_change_files(options) ? "ready for --apply" : "ready for root to --apply",
      "in need of --unsafe",
      "to do by hand",
      "waiting for a restart, a login or a reboot",
      "failed",
      "cleared"};
  Strings parts;
  for (size_t state = phrases.size(); state-- > 0;) {
    const auto count = std::ranges::count(repairs, static_cast<RepairState>(state), &Repair::state);
    if (count > 0) parts.push_back(fmt::format("{} {}", count, phrases.at(state)));
  }
  if (parts.empty()) return "nothing to repair.";
  return join(parts, "; ") + (options.apply ? "." : ". Nothing was changed.");
}

Undone take_back(const Options& options) {
  const sys::Editor editor(options.root);
  sys::Tree tree = tree_to_repair(options);
  return repair::undo(editor, tree, chosen_rules(options));
}

void require_rights(const Options& options) {
  if ((options.apply || options.undo) && !may_change_files(options))
    throw Error("--{} needs root; 'ibdoctor fix' shows what a job can do for itself", options.undo ? "undo" : "apply");
}

// Its report has the findings that remain.
Inspection plan_or_apply(const Options& options) {
  auto [report, repairs, arisen] = options.apply ? carry_out(options) : inspect(options);
  report.findings.clear();
  for (Repair& repair : repairs) {
    Severity& severity = repair.finding.severity;
    if (repair.state == RepairState::pending) severity = std::min(severity, Severity::warning);
    if (repair.state != RepairState::cleared) report.findings.push_back(repair.finding);
  }
  report.conclusion = conclusion_on(repairs, options);
  return {report, repairs, arisen};
}

// For `fix -w`, on each node.
NodeFix own_part(const Options& options) try {
  require_rights(options);
  if (options.undo) {
    const Undone undone = take_back(options);
    const bool is_blank = undone.restored.empty() && undone.kept.empty() && undone.remarks.empty();
    const RepairState state = !undone.kept.empty()      ? RepairState::failed
                              : undone.restored.empty() ? RepairState::manual
                                                        : RepairState::cleared;
    const FixItem item{"", state, {}, report::as_text(undone), report::as_json(undone)};
    return {undone.kept.empty() ? 0 : 1, is_blank ? std::vector<FixItem>{} : std::vector{item}};
  }
  const auto [report, repairs, arisen] = plan_or_apply(options);
  NodeFix fix{status_of(report), map_to(repairs, [](const Repair& one) {
                return FixItem{one.finding.id, one.state, one.finding.severity,
                               report::repair_text(one, report::Colour::off), report::as_json(one)};
              })};
  // The repairs alone would not show harm that --only hides, or that has no repair.
  Strings ids;
  for (const Finding& finding : arisen) {
    add_once(ids, finding.id);
    fix.status = std::max(fix.status, static_cast<int>(finding.severity));
  }
  if (!ids.empty()) fix.error = "new since the repair: " + join(ids);
  return fix;
} catch (const Error& error) {
  return {k_could_not_run, {}, error.what()};
}

}  // namespace

int fix(const Options& options) {
  cluster::remove_if_copy();
  chosen_rules(options);
  if (!options.nodes.empty()) return fix_nodes(options);
  if (options.framed) {
    sys::Tree tree = tree_of(options);
    cluster::answer(collect::host_name(tree), to_message(own_part(options)));
    return 0;
  }
  require_rights(options);
  if (options.undo) {
    const Undone undone = take_back(options);
    print(options.format == "json" ? report::as_json(undone) : report::as_text(undone));
    return undone.kept.empty() ? 0 : 1;
  }
  const auto [report, repairs, arisen] = plan_or_apply(options);
  if (!options.emit.empty()) {
    const std::string root = options.root.empty() ? "" : std::filesystem::canonical(options.root).string();
    print(options.emit == "sh" ? report::as_shell_script(repairs, root) : report::as_playbook(repairs, root));
    return 0;
  }
  print(options.format == "json" ? report::as_json(repairs, report)
                                 : report::as_text(repairs, report, colour_of_output()));
  return status_of(report);
}

}  // namespace ibdoctor::cli
