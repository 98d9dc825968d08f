#include "model/snapshot.hpp"

#include <filesystem>

#include "cli/nodes.hpp"
#include "model/redact.hpp"
#include "stacks/launch_line.hpp"
#include "stacks/variables.hpp"
#include "sys/file.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

constexpr std::string_view k_host_placeholder = "{host}";

// A site's own variables may hold secrets, so only their names are saved.
void withhold_variables(Site& site) {
  std::set<std::string> withheld(site.withheld_variables.begin(), site.withheld_variables.end());
  const auto sift = [&](Environment& variables) {
    const Environment kept = stacks::settings_in(variables);
    for (const auto& [name, value] : std::exchange(variables, kept)) {
      if (!kept.contains(name)) withheld.insert(name);
    }
  };
  sift(site.variables);
  for (auto& [pattern, variables] : site.variables_by_adapter) sift(variables);
  site.withheld_variables.assign(withheld.begin(), withheld.end());
}

std::string with_host(std::string path, const std::string& host) {
  for (size_t at = path.find(k_host_placeholder); at != std::string::npos;) {
    if (host.empty()) throw Error("the node's name is not known, so -o needs the name of a file");
    const std::string name = base_name(host);
    at = path.replace(at, k_host_placeholder.size(), name).find(k_host_placeholder, at + name.size());
  }
  return path;
}

// Whether the file holds what another node saved in the same launch.
bool is_of_a_fellow_node(const std::string& path, std::string_view text, const Node& node) try {
  const Node other = from_snapshot(text, path);
  const auto step = [](const Node& one) { return value_of(one.job.subject.environment, "SLURM_STEP_ID"); };
  if (other.host.name == node.host.name || other.job.subject.job != node.job.subject.job || step(other) != step(node))
    return false;
  // Only Slurm numbers its launches. With any other launcher, the file's age tells.
  constexpr std::chrono::minutes k_longest_launch{5};
  return !step(node).empty() ||
         std::filesystem::file_time_type::clock::now() - std::filesystem::last_write_time(path) < k_longest_launch;
} catch (const std::runtime_error&) {
  return false;
}

void save_node(const Node& node, const Options& options) {
  std::error_code unknown;
  const bool is_folder = options.output != "-" && std::filesystem::is_directory(options.output, unknown);
  const std::string path = with_host(is_folder ? options.output + "/{host}.json" : options.output, node.host.name);
  const std::string text = to_snapshot(node);
  const bool is_a_rank =
      options.from.empty() && !node.host.name.empty() && stacks::rank_of(node.job.subject.environment);
  if (path == "-" || !is_a_rank) {
    sys::write_named_file(path, text);
    return;
  }
  // The name alone does not show whether nodes share the file: it may be on a local disk, or hold the rank.
  const auto is_taken = [&](std::string_view old) { return is_of_a_fellow_node(path, old, node); };
  if (sys::write_shared_file(path, text, k_largest_snapshot, is_taken)) return;
  std::filesystem::path own = path;
  own.replace_extension(fmt::format(".{}{}", base_name(node.host.name), own.extension().string()));
  sys::write_named_file(own, text);
  warn(fmt::format("{} holds another node of this launch, so {} is saved in {}; -o {}.json gives each node a file",
                   path, node.host.name, own.string(), k_host_placeholder));
}

}  // namespace

int snapshot(const Options& options) {
  cluster::remove_if_copy();
  collect::Request request;
  request.groups.insert(collect::Group::packages);
  Node node = load_node(options, request);
  withhold_variables(node.site);
  if (options.redact && !options.from.empty() && options.config.empty()) node.site.redact_key = redact_key_for(options);
  if (options.redact) redact(node);
  if (options.framed) {
    // What `cluster` started this with says nothing about how a job is started.
    Launch& launch = node.job.launch;
    if (stacks::parse_launch_line(options.launch_line, "").command.empty() && launch.script.empty())
      std::tie(launch.launcher, launch.source, launch.pmi) = std::tuple(Launch::k_none, "", "");
    cluster::answer(node.host.name, to_snapshot(node));
  } else {
    save_node(node, options);
  }
  return 0;
}

}  // namespace ibdoctor::cli
