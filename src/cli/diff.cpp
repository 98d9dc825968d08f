#include <filesystem>

#include "cli/common.hpp"
#include "cli/fabric.hpp"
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
Node this_node_like(const Node& before, Options options) {
  const bool keeps_line = options.launch_line.empty();
  if (keeps_line && !before.job.launch.program.empty() && tree_of(options).exists(before.job.launch.program))
    options.launch_line = {before.job.launch.program};
  if (options.stacks.empty() && std::ranges::all_of(before.job.stacks, &std::string::empty, &Stack::library)) {
    options.stacks = map_to(before.job.stacks, [](const Stack& stack) {
      return stack.kind + (stack.version.empty() ? "" : "@" + stack.version);
    });
  }
  Node node = node_to_compare(options, "");
  if (keeps_line) {
    node.job.launch_settings = before.job.launch_settings;
    node.job.launch.unread_program = before.job.launch.unread_program;
    node.job.launch.unread_settings = before.job.launch.unread_settings;
  }
  return node;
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
  const Site site = options.config.empty() ? Site{} : collect::read_site_file(options.config, "");
  Comparison comparison = judge::compare_fabrics(*before, *after, ignored_rules(options, site));
  comparison.is_blind = !before->damage.empty() || !after->damage.empty();
  if (!before->damage.empty()) comparison.report.remarks.push_back(paths[0] + " is damaged or cut off.");
  return comparison;
}

Comparison comparison_for(const Options& options) {
  const Strings& paths = options.operands;
  const auto folders =
      std::ranges::count_if(paths, [](const std::string& path) { return std::filesystem::is_directory(path); });
  if (paths.size() == 2 && !options.root.empty()) throw Error("--root stands for the second state, so name only one");
  if (folders == 2) {
    const Site site = options.config.empty() ? Site{} : collect::read_site_file(options.config, "");
    return cluster::compare_folders(paths[0], paths[1], adjustments(options), ignored_rules(options, site));
  }
  if (const auto fabrics = folders == 0 ? fabric_comparison(options) : std::nullopt) return *fabrics;
  if (folders == 1) throw Error("a folder is compared with another, such as 'ibdoctor cluster --save DIR' makes");
  const Node before = node_to_compare(options, paths[0]);
  return judge::compare_nodes(before,
                              paths.size() == 2 ? node_to_compare(options, paths[1]) : this_node_like(before, options));
}

}  // namespace

int diff(const Options& options) {
  const Comparison comparison = comparison_for(options);
  print(options.format == "json" ? report::as_json(comparison) : report::as_text(comparison, colour_of_output()));
  const int status = status_of(comparison.report);
  return status == 0 && comparison.is_blind && comparison.cleared.empty() ? k_could_not_run : status;
}

}  // namespace ibdoctor::cli
