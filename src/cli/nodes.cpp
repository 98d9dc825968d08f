#include "cli/nodes.hpp"

#include "cli/progress.hpp"
#include "cluster/nodes.hpp"
#include "collect/site_file.hpp"
#include "sys/interrupt.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

// Takes the nodes that Slurm would not give us at once out of `hosts`.
std::vector<Silence> withheld_by_slurm(const Options& options, cluster::Launcher& launcher, Strings& hosts) {
  std::vector<Silence> withheld;
  if (std::getenv("SLURM_JOB_ID") == nullptr) {
    launcher.set_partitions(cluster::SlurmNodes().sift(hosts, options.partition, withheld));
  } else if (!cluster::allocated_nodes().empty()) {
    const Strings foreign = beyond_allocation(hosts);
    for (const std::string& host : foreign)
      withheld.push_back({host, NodeState::not_checked, "outside this job's allocation"});
    std::erase_if(hosts,
                  [&](const std::string& host) { return std::ranges::binary_search(foreign, host, natural_less); });
  }
  return withheld;
}

Strings named_nodes(const Options& options, const cluster::Launcher& launcher) {
  if (!options.nodes.empty()) return cluster::nodes_in_set(join(options.nodes, ","));
  if (!options.host_file.empty()) return cluster::nodes_in_file(options.host_file);
  if (!options.partition.empty()) return cluster::SlurmNodes().in_partition(options.partition);
  return launcher.takes_hosts() ? cluster::allocated_nodes() : Strings{};
}

}  // namespace

cluster::Launcher launcher_for(const Options& options, const std::string& usual) {
  return {options.launcher.empty() ? usual : options.launcher,
          std::chrono::seconds(options.timeout + static_cast<int>(2 * options.interval)), options.fan_out};
}

Strings chosen_nodes(const Options& options, const cluster::Launcher& launcher) {
  const Strings hosts = named_nodes(options, launcher);
  if (hosts.empty() && launcher.takes_hosts())
    throw Error("no node is named; use -w 'node[01-32]', --hostfile or --partition, or run it inside an allocation");
  return hosts;
}

Strings beyond_allocation(const Strings& hosts) {
  const Strings allocated = cluster::allocated_nodes();
  const std::set<std::string> own(allocated.begin(), allocated.end());
  return filter(hosts, [&](const std::string& host) { return !own.contains(host); });
}

Strings subject_arguments(const Options& options) {
  Strings arguments;
  if (!options.fabric.empty()) append(arguments, {"--fabric", options.fabric});
  if (!options.user.empty()) append(arguments, {"--user", options.user});
  for (const std::string& stack : options.stacks) append(arguments, {"--stack", stack});
  if (options.no_probe) arguments.emplace_back("--no-probe");
  if (options.interval > 0) append(arguments, {"--interval", fmt::to_string(options.interval)});
  if (!options.launch_line.empty()) arguments.emplace_back("--");
  append(arguments, options.launch_line);
  return arguments;
}

Strings snapshot_arguments(const Options& options) {
  Strings arguments{"snapshot", "--framed"};
  append(arguments, subject_arguments(options));
  return arguments;
}

cluster::Gathered gather_from(cluster::Launcher& launcher, Strings hosts, const Strings& arguments,
                              const Options& options) {
  const auto withheld =
      launcher.uses_slurm_names() ? withheld_by_slurm(options, launcher, hosts) : std::vector<Silence>{};
  sys::survive_one_interrupt();
  Progress progress;
  cluster::Gathered gathered;
  if (!hosts.empty() || withheld.empty())
    gathered = cluster::gather(launcher, hosts, arguments, [&](const std::string& text) { progress.show(text); });
  append(gathered.silences, withheld);
  return gathered;
}

std::string redact_key_for(const Options& options) {
  if (!options.config.empty()) return collect::read_site_file(options.config, "").redact_key;
  const std::string text = sys::Tree().read(collect::k_site_file).value_or("");
  return has(text, "redact_key") ? collect::parse_site_file(text, collect::k_site_file, "").redact_key : "";
}

}  // namespace ibdoctor::cli
