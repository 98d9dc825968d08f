#include <filesystem>

#include "cli/common.hpp"
#include "cli/fabric.hpp"
#include "cli/nodes.hpp"
#include "cluster/compare.hpp"
#include "collect/site_file.hpp"
#include "judge/compare.hpp"
#include "judge/fabric.hpp"
#include "report/cluster.hpp"
#include "report/json.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

Node node_to_compare(Options options, const std::string& snapshot) {
  options.from = snapshot;
  collect::Request request;
  request.groups.insert(collect::Group::packages);
  return load_node(options, request);
}

// For the program and the stacks that the snapshot was taken for, or they would seem to have changed.
Options options_like(const Node& before, Options options) {
  const std::string& program = before.job.launch.program;
  if (options.launch_line.empty() && !program.empty() && (!options.nodes.empty() || tree_of(options).exists(program)))
    options.launch_line = {program};
  if (options.stacks.empty() && std::ranges::all_of(before.job.stacks, &std::string::empty, &Stack::library)) {
    options.stacks = map_to(before.job.stacks, [](const Stack& stack) {
      return stack.kind + (stack.version.empty() ? "" : "@" + stack.version);
    });
  }
  return options;
}

void keep_launch_line(const Node& before, Node& node) {
  node.job.launch_settings = before.job.launch_settings;
  node.job.launch.unread_program = before.job.launch.unread_program;
  node.job.launch.unread_settings = before.job.launch.unread_settings;
}

Node this_node_like(const Node& before, const Options& options) {
  Node node = node_to_compare(options_like(before, options), "");
  if (options.launch_line.empty()) keep_launch_line(before, node);
  return node;
}

Strings ignored_in_diff(const Options& options) {
  return ignored_rules(options, options.config.empty() ? Site{} : collect::read_site_file(options.config, ""));
}

Comparison live_comparison(const Options& options) {
  if (options.operands.size() > 1) throw Error("-w stands for the second state, so name only one");
  const std::string& baseline = options.operands.front();
  const auto model = cluster::any_node_of(baseline);
  cluster::Launcher launcher = launcher_for(options, cluster::Launcher::usual_choice());
  const cluster::Gathered live =
      gather_from(launcher, chosen_nodes(options, launcher),
                  snapshot_arguments(model ? options_like(*model, options) : options), options);
  const auto adjust = [&, usual = adjustments(options)](Node& node) {
    usual(node);
    if (model && options.launch_line.empty()) keep_launch_line(*model, node);
  };
  return cluster::compare_with_live(baseline, live, adjust, ignored_in_diff(options));
}

// Nothing if the first file holds no fabric. A pipe can be read only once, so it is left for a snapshot.
std::optional<Comparison> fabric_comparison(const Options& options) {
  const Strings& paths = options.operands;
  std::error_code absent;
  const auto before =
      std::filesystem::is_regular_file(paths[0], absent) ? subnet_in({paths[0]}, options) : std::nullopt;
  if (!before) return std::nullopt;
  const auto after = paths.size() == 2 ? subnet_in({paths[1]}, options) : live_subnet(options);
  if (!after) throw Error("{} is a fabric, and {} is none", paths[0], paths[1]);
  Comparison comparison = judge::compare_fabrics(*before, *after, ignored_in_diff(options));
  comparison.is_blind = !before->damage.empty() || !after->damage.empty();
  if (!before->damage.empty()) comparison.report.remarks.push_back(paths[0] + " is damaged or cut off.");
  return comparison;
}

Comparison comparison_for(const Options& options) {
  const Strings& paths = options.operands;
  const auto folders =
      std::ranges::count_if(paths, [](const std::string& path) { return std::filesystem::is_directory(path); });
  if (paths.size() == 2 && !options.root.empty()) throw Error("--root stands for the second state, so name only one");
  if (folders == 2) return cluster::compare_folders(paths[0], paths[1], adjustments(options), ignored_in_diff(options));
  if (const auto fabrics = folders == 0 ? fabric_comparison(options) : std::nullopt) return *fabrics;
  if (folders == 1)
    throw Error(
        "a folder is compared with another, such as 'ibdoctor cluster --save DIR' makes, or with the live nodes of -w");
  const Node before = node_to_compare(options, paths[0]);
  return judge::compare_nodes(before,
                              paths.size() == 2 ? node_to_compare(options, paths[1]) : this_node_like(before, options));
}

}  // namespace

int diff(const Options& options) {
  const Comparison comparison = options.nodes.empty() ? comparison_for(options) : live_comparison(options);
  print(options.format == "json" ? report::as_json(comparison) : report::as_text(comparison, colour_of_output()));
  const bool has_changed = !comparison.changes.empty() || !comparison.cleared.empty();
  const int status = std::max(status_of(comparison.report), options.exit_code && has_changed ? 1 : 0);
  return status == 0 && comparison.is_blind && comparison.cleared.empty() ? k_could_not_run : status;
}

}  // namespace ibdoctor::cli
