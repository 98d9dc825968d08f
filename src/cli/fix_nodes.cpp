#include <filesystem>
#include <set>

#include "cli/nodes.hpp"
#include "cluster/nodes.hpp"
#include "model/messages.hpp"
#include "model/node_set.hpp"
#include "report/json.hpp"
#include "report/repairs.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

using NodeFixes = std::map<std::string, NodeFix, decltype(&natural_less)>;

// A restart of a daemon can take minutes.
constexpr int k_seconds_for_repairs = 300;

Strings fix_arguments(const Options& options, const char* action) {
  Strings arguments{"fix", "--framed"};
  if (action != nullptr) arguments.emplace_back(action);
  if (options.unsafe) arguments.emplace_back("--unsafe");
  if (options.restart) arguments.emplace_back("--restart");
  if (!options.only.empty()) append(arguments, {"--only", join(options.only, ",")});
  if (!options.ignore.empty()) append(arguments, {"--ignore", join(options.ignore, ",")});
  if (!options.config.empty()) append(arguments, {"--config", std::filesystem::absolute(options.config).string()});
  append(arguments, subject_arguments(options));
  return arguments;
}

// A shell reaches drained nodes, and starts no job that a restart would have to wait for.
void run_fix(Options options, const Strings& hosts, const char* action, NodeFixes& nodes) {
  if (hosts.empty()) return;
  if (action != nullptr) options.timeout += k_seconds_for_repairs;
  cluster::Launcher launcher = launcher_for(options, cluster::Launcher::usual_shell());
  if (!launcher.takes_hosts()) throw Error("fix needs a launcher with {{host}} or {{hosts}}");
  const cluster::Gathered gathered = gather_from(launcher, hosts, fix_arguments(options, action), options);
  const std::string no_answer = action != nullptr ? "no answer, so it is unknown what was changed: " : "no answer: ";
  for (const Silence& silence : gathered.silences)
    nodes[silence.host] = {static_cast<int>(Severity::error), {}, no_answer + silence.why};
  for (const auto& [host, answer] : gathered.answers) try {
      nodes[host] = from_message<NodeFix>(cluster::text_of(answer));
    } catch (const Error& error) {
      nodes[host] = {k_could_not_run, {}, error.what()};
    }
}

bool has_any(const NodeFix& node, std::initializer_list<RepairState> states) {
  return std::ranges::any_of(node.items, [&](const FixItem& item) { return contains(states, item.state); });
}

// Evidence differs from node to node, as in process ids, so it does not keep equal repairs apart.
std::string essence_of(const FixItem& item) {
  return std::string(cut(item.json, ",\"finding\":").first);
}

bool has_gone_well(const NodeFix& before, const NodeFix& after) {
  return after.error.empty() && after.status <= before.status &&
         !has_any(after, {RepairState::failed, RepairState::ready});
}

// Each repair is tried on one node, and only if that has gone well on the others. One rule may have several, such as
// one for each daemon, and the success of one says nothing of the next.
void apply_with_care(const Options& options, NodeFixes& nodes, ClusterFix& fix) {
  std::set<std::string> tried;
  Strings rest;
  std::string failed_on;
  for (const std::string& host : map_to(nodes, [](const auto& entry) { return entry.first; })) {
    const NodeFix plan = nodes[host];
    std::set<std::string> ready;
    for (const FixItem& item : plan.items) {
      if (item.state == RepairState::ready) ready.insert(essence_of(item));
    }
    if (ready.empty()) continue;
    if (!failed_on.empty() || std::ranges::includes(tried, ready)) {
      rest.push_back(host);
      continue;
    }
    run_fix(options, {host}, "--apply", nodes);
    fix.tried_first.push_back(host);
    tried.insert(ready.begin(), ready.end());
    if (!has_gone_well(plan, nodes[host])) failed_on = host;
  }
  Strings& remarks = fix.report.remarks;
  if (!failed_on.empty()) {
    remarks.push_back(fmt::format("The repair did not go well on {}{}.", failed_on,
                                  rest.empty() ? "" : ", so nothing was changed on " + fold_hosts(rest)));
    remarks.push_back(fmt::format("'ibdoctor fix -w {} --undo' takes back what was done there.", failed_on));
  } else if (!rest.empty()) {
    run_fix(options, rest, "--apply", nodes);
    remarks.push_back(fmt::format("It was tried on {} before the others.", fold_hosts(fix.tried_first)));
  }
}

std::string outcome_of(const NodeFix& node, const Options& options) {
  if (!node.error.empty()) return node.error;
  if (node.items.empty()) return options.undo ? "nothing to take back" : "nothing to repair";
  if (options.undo && has_any(node, {RepairState::manual})) return "nothing taken back";
  if (options.undo) return node.status == 0 ? "taken back" : "not all taken back";
  Strings outcomes;
  for (const FixItem& item : node.items) add_once(outcomes, fmt::format("{} {}", item.id, name_of(item.state)));
  return join(outcomes);
}

void fold(const NodeFixes& nodes, const Options& options, ClusterFix& fix) {
  std::map<std::string, size_t> items;
  std::map<std::string, size_t> outcomes;
  for (const auto& [host, node] : nodes) {
    for (const FixItem& item : node.items) {
      const auto [place, is_new] = items.try_emplace(essence_of(item), fix.items.size());
      (is_new ? fix.items.emplace_back(FoldedFix{item}) : fix.items[place->second]).hosts.push_back(host);
    }
    const auto [place, is_new] = outcomes.try_emplace(outcome_of(node, options), fix.outcomes.size());
    (is_new ? fix.outcomes.emplace_back(FixOutcome{place->first}) : fix.outcomes[place->second]).hosts.push_back(host);
  }
}

std::string conclusion_on_nodes(const NodeFixes& nodes, const Options& options) {
  Strings parts;
  const auto count = [&](std::string_view what, const auto& test) {
    const auto number = std::ranges::count_if(nodes, [&](const auto& entry) { return test(entry.second); });
    if (number > 0) parts.push_back(fmt::format("{} {}", number, what));
  };
  const auto having = [](std::initializer_list<RepairState> list) {
    return [states = std::vector(list)](const NodeFix& node) {
      return std::ranges::any_of(node.items, [&](const FixItem& item) { return contains(states, item.state); });
    };
  };
  count(options.undo ? "taken back" : "repaired",
        [](const NodeFix& node) { return node.error.empty() && has_any(node, {RepairState::cleared}); });
  count("ready for --apply", having({RepairState::ready}));
  count("waiting for a restart, a login or a reboot", having({RepairState::pending}));
  count("in need of --unsafe or of work by hand", having({RepairState::unsafe, RepairState::manual}));
  count("failed", [&](const NodeFix& node) { return !node.error.empty() || having({RepairState::failed})(node); });
  count("with nothing to do", [](const NodeFix& node) { return node.error.empty() && node.items.empty(); });
  return fmt::format("of {}, {}.{}", counted(nodes.size(), "node"), join(parts, "; "),
                     options.apply || options.undo ? "" : " Nothing was changed.");
}

}  // namespace

int fix_nodes(const Options& options) {
  const Strings hosts = cluster::nodes_in_set(join(options.nodes, ","));
  if (hosts.empty()) throw Error("-w names no node");
  NodeFixes nodes(natural_less);
  run_fix(options, hosts, options.undo ? "--undo" : nullptr, nodes);
  ClusterFix fix{.report = {.context = {counted(nodes.size(), "node")}}};
  if (options.apply) apply_with_care(options, nodes, fix);
  fold(nodes, options, fix);
  fix.report.conclusion = conclusion_on_nodes(nodes, options);
  print(options.format == "json" ? report::as_json(fix) : report::as_text(fix, colour_of_output()));
  const auto statuses = map_to(nodes, [](const auto& entry) { return entry.second.status; });
  const bool is_blind = std::ranges::all_of(statuses, [](int status) { return status == k_could_not_run; });
  return is_blind ? k_could_not_run : std::clamp(std::ranges::max(statuses), 0, static_cast<int>(Severity::error));
}

}  // namespace ibdoctor::cli
