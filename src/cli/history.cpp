#include "judge/history.hpp"

#include "cli/traffic.hpp"
#include "cluster/gather.hpp"
#include "cluster/nodes.hpp"
#include "cluster/records.hpp"
#include "cluster/slurm_jobs.hpp"
#include "collect/job_processes.hpp"
#include "collect/processes.hpp"
#include "collect/site_file.hpp"
#include "collect/traffic.hpp"
#include "model/messages.hpp"
#include "model/node_set.hpp"
#include "report/json.hpp"
#include "report/traffic.hpp"
#include "sys/remote.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

std::vector<JobSample> running_jobs(sys::Tree& tree, const Node& node, const Options& options) {
  const std::vector<Activity> processes = collect::job_processes(tree, {});
  // A saved tree has no traffic to measure.
  std::vector<JobSample> jobs = judge::jobs_in(
      tree.live() ? traffic_of(node, processes, options)
                  : NodeTraffic{.flows = map_to(processes, [](const Activity& one) { return Flow{one}; })});
  // In an epilog, the job's processes are gone, and only our own variables name it.
  const Environment own = collect::read_environment(tree, "/proc/self");
  const std::string id = collect::scheduled_job(own);
  if (!id.empty() && !contains(map_to(jobs, &JobSample::id), id)) jobs.push_back({id, value_of(own, "SLURM_JOB_USER")});
  // A process chooses its own variables, and must not crowd out the other records with them.
  constexpr size_t k_longest_text = 400;
  for (JobSample& job : jobs) {
    job.id = job.id.substr(0, k_longest_text);
    if (job.cause)
      job.cause = {job.cause->id, job.cause->summary.substr(0, k_longest_text),
                   job.cause->setting.substr(0, k_longest_text)};
  }
  return jobs;
}

int record(const Options& options) {
  const Node node = node_with_counters(options);
  sys::Tree tree = tree_of(options);
  Sample sample = sample_of(node.host);
  try {
    sample.jobs = running_jobs(tree, node, options);
  } catch (const Error& error) {
    warn(fmt::format("the record has no jobs: {}", error.what()));
  }
  cluster::Records(tree, node.site).add(sample);
  return 0;
}

judge::HistoryQuery query_in(const Options& options) {
  const auto since = options.since.empty() ? 0 : parse_time(options.since, time_now());
  if (!since)
    throw Error("--since takes a time such as 2h, 3d, yesterday, 14:00 or '2026-03-01 14:00', and not '{}'",
                options.since);
  return {*since, options.job};
}

// A shell reaches busy and drained nodes. Where users may not log in, a job can still reach the idle ones.
std::vector<NodeHistory> fetch(Strings hosts, const judge::HistoryQuery& query, const Options& options,
                               Strings& remarks) {
  Strings arguments{"history", "--framed", "--since", utc_time(query.since)};
  if (!query.job.empty()) append(arguments, {"--job", query.job});
  const Strings launchers = options.launcher.empty()
                                ? filter(Strings{cluster::Launcher::usual_shell(), "srun"}, sys::is_on_path)
                                : Strings{options.launcher};
  std::vector<NodeHistory> nodes;
  std::map<std::string, Silence> silences;
  for (const std::string& host : hosts) silences[host] = {.host = host, .why = "neither ssh nor srun is installed"};
  for (const std::string& name : launchers) {
    if (hosts.empty()) break;
    cluster::Launcher launcher(name, std::chrono::seconds(options.timeout), options.fan_out);
    const cluster::Gathered gathered = cluster::gather(launcher, hosts, arguments, [](const std::string&) {});
    for (const auto& [host, answer] : gathered.answers)
      nodes.emplace_back(from_message<NodeHistory>(cluster::text_of(answer))).host = host;
    for (const Silence& silence : name == launchers.front() ? gathered.silences : std::vector<Silence>{})
      silences[silence.host] = silence;
    hosts = map_to(gathered.silences, &Silence::host);
  }
  append(remarks, cluster::remarks_on(map_to(hosts, [&](const std::string& host) { return silences[host]; })));
  return nodes;
}

[[noreturn]] void refuse_as_empty(const Options& options, const cluster::Records& records, const Strings& remarks) {
  const std::string what = fmt::format("{}{}", options.job.empty() ? "" : " of job " + options.job,
                                       options.since.empty() ? "" : " since " + options.since);
  throw Error("{} holds no record{}; {}{}{}", records.folder(), what,
              records.hosts().empty() ? "a site makes them with 'ibdoctor history --record'" : "no sample fits",
              remarks.empty() ? "" : ". ", join(remarks, " "));
}

}  // namespace

HistoryReport recall(const Options& options) {
  const judge::HistoryQuery query = query_in(options);
  sys::Tree tree = tree_of(options);
  const std::string own = collect::host_name(tree);
  const Site site = collect::site_of(tree, options.config, own);
  const cluster::Records records(tree, site);
  const Strings stored = records.hosts();
  Strings hosts = !options.nodes.empty()              ? cluster::nodes_in_set(join(options.nodes, ","))
                  : !query.job.empty() && tree.live() ? cluster::nodes_of_job(query.job)
                                                      : Strings{};
  if (hosts.empty()) hosts = stored;
  const auto is_stored = [&](const std::string& host) {
    return std::ranges::binary_search(stored, short_host(host), natural_less);
  };
  std::vector<NodeHistory> nodes = records.histories(map_to(filter(hosts, is_stored), short_host), query);
  Strings unknown = filter(hosts, std::not_fn(is_stored));
  Strings remarks;
  if (const auto is_own = [&](const std::string& host) { return short_host(host) == own; }; tree.live()) {
    append(nodes, fetch(filter(unknown, std::not_fn(is_own)), query, options, remarks));
    unknown = filter(unknown, is_own);
  }
  std::erase_if(nodes, [&](const NodeHistory& node) {
    const bool is_blank = node.samples == 0 || (!query.job.empty() && node.jobs.empty());
    if (is_blank) append(remarks, node.remarks);
    if (is_blank && (query.job.empty() || hosts != stored)) unknown.push_back(node.host);
    return is_blank;
  });
  if (nodes.empty()) refuse_as_empty(options, records, remarks);
  if (!unknown.empty()) remarks.push_back(fmt::format("There is no such record on {}.", fold_hosts(unknown)));
  HistoryReport report = judge::judge_history(nodes, query, ignored_rules(options, site));
  append(report.report.remarks, remarks);
  return report;
}

int history(const Options& options) {
  cluster::remove_if_copy();
  if (options.record) return record(options);
  if (options.framed) {
    sys::Tree tree = tree_of(options);
    const std::string own = collect::host_name(tree);
    const cluster::Records records(tree, collect::site_of(tree, "", own));
    const bool has_file = tree.exists(records.path_of(own));
    cluster::answer(own, to_message(has_file ? records.histories({own}, query_in(options)).front() : NodeHistory{}));
    return 0;
  }
  HistoryReport whole = recall(options);
  add_site_remarks(whole.report);
  print(options.format == "json" ? report::as_json(whole) : report::as_text(whole, colour_of_output()));
  return status_of(whole.report);
}

}  // namespace ibdoctor::cli
