#include "assess/traffic.hpp"
#include "cli/traffic.hpp"
#include "cluster/gather.hpp"
#include "cluster/nodes.hpp"
#include "cluster/slurm_jobs.hpp"
#include "collect/traffic.hpp"
#include "judge/traffic.hpp"
#include "model/messages.hpp"
#include "model/node_set.hpp"
#include "report/json.hpp"
#include "report/traffic.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

using collect::Group;

int pid_in(const std::string& word) {
  const auto pid = is_digits(word) ? leading_number<int>(word) : std::nullopt;
  if (!pid) throw Error("'{}' is not a process id", word);
  return *pid;
}

NodeTraffic traffic_here(const Node& node, const Options& options) {
  sys::Tree tree;
  std::vector<Activity> processes = collect::job_processes(tree, map_to(options.operands, pid_in));
  std::erase_if(processes, [&](const Activity& one) { return !options.job.empty() && one.job != options.job; });
  return traffic_of(node, processes, options);
}

// A step of the job reaches its nodes where a login may not.
std::vector<NodeTraffic> traffic_on(const Strings& hosts, const Options& options, Strings& remarks) {
  const std::string usual = options.nodes.empty() ? "srun" : cluster::Launcher::usual_shell();
  cluster::Launcher launcher(options.launcher.empty() ? usual : options.launcher,
                             std::chrono::seconds(options.timeout + static_cast<int>(options.watch)), options.fan_out);
  launcher.join_job(options.job);
  const cluster::Gathered gathered = cluster::gather(
      launcher, hosts, {"ps", "--framed", "--job", options.job, "--interval", fmt::to_string(options.watch)},
      [](const std::string&) {});
  if (gathered.answers.empty())
    throw Error("no node of job {} answered: {}", options.job, gathered.silences.front().why);
  append(remarks, cluster::remarks_on(gathered.silences));
  auto nodes = map_to(gathered.answers,
                      [](const auto& entry) { return from_message<NodeTraffic>(cluster::text_of(entry.second)); });
  std::ranges::sort(nodes, natural_less, &NodeTraffic::host);
  return nodes;
}

}  // namespace

Node node_with_counters(const Options& options) {
  Options plain = options;
  plain.launch_line.clear();
  Node node = load_node(plain, {.groups = {Group::counters}, .as_itself = true});
  node.host.time = time_now();  // a tree stands for a node that runs now
  return node;
}

// The stacks are looked for along the program's own search path. For a script, the library that it has loaded counts.
Node facts_of(const Activity& process, const Options& options) {
  Options about = options;
  about.launch_line = {fmt::format("/proc/{}/exe", process.pid), process.library};
  Node node = load_node(
      about, {.groups = {Group::providers, Group::software, Group::origins, Group::stacks}, .pid = process.pid});
  node.job.launch = {};  // it did start
  return node;
}

NodeTraffic traffic_of(const Node& node, const std::vector<Activity>& processes, const Options& options) {
  const Observation seen = collect::observe(node, processes, std::chrono::duration<double>(options.watch));
  NodeTraffic traffic{node.host.name, assess::flows_in(node.host, seen)};
  Strings opened;
  for (const Flow& flow : traffic.flows) {
    for (const std::string& port : flow.process.open_ports) add_once(opened, port);
    if (flow.carrier != Carrier::tcp || traffic.facts_by_job.contains(flow.process.job)) continue;
    const Node facts = facts_of(flow.process, options);
    // Of a process that has ended meanwhile, only some facts were read.
    const bool is_whole = sys::Tree().exists(fmt::format("/proc/{}/exe", flow.process.pid));
    traffic.facts_by_job[flow.process.job] =
        is_whole ? facts : Node{.host = {.name = node.host.name, .origin = Origin::paste}};
  }
  for (const std::string& port : opened) traffic.growths.push_back(seen.ports.at(port));
  return traffic;
}

int ps(const Options& options) {
  cluster::remove_if_copy();
  const Node node = node_with_counters(options);
  if (options.framed) {
    cluster::answer(node.host.name, to_message(traffic_here(node, options)));
    return 0;
  }
  const Strings hosts = !options.nodes.empty() ? cluster::nodes_in_set(join(options.nodes, ","))
                        : options.job.empty()  ? Strings{}
                                               : cluster::nodes_of_job(options.job);
  Strings remarks;
  const auto nodes = hosts.empty() ? std::vector{traffic_here(node, options)} : traffic_on(hosts, options, remarks);
  if (hosts.empty() && !options.job.empty()) {
    if (nodes.front().flows.empty())
      throw Error("Slurm lists no nodes of job {}, and it has no process here; -w names its nodes", options.job);
    remarks.emplace_back("Slurm lists no nodes of this job, so only this one was looked at; -w names others.");
  }
  Report report = judge::judge_traffic(nodes, node.site.ignore);
  append(report.remarks, remarks);
  print(options.format == "json" ? report::as_json(nodes, report) : report::as_text(nodes, report, colour_of_output()));
  return status_of(report);
}

}  // namespace ibdoctor::cli
