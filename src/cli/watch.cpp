#include "judge/watch.hpp"

#include "cli/traffic.hpp"
#include "cluster/job_nodes.hpp"
#include "cluster/nodes.hpp"
#include "collect/job_members.hpp"
#include "model/wrappers.hpp"
#include "report/json.hpp"
#include "report/traffic.hpp"
#include "sys/foreground.hpp"
#include "sys/socket.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

constexpr std::chrono::seconds k_time_for_first_reading{10};
constexpr std::chrono::seconds k_time_for_last_reading{15};
constexpr std::chrono::milliseconds k_longest_nap{250};

// All that `watch` does besides running the command.
class Watch {
 public:
  Watch(const Options& options, const Strings& hosts, const std::string& mark) : m_options(options) {
    m_options.mark = mark;
    m_watchers.add_local([&] { measure_job(m_options); });
    sys::Tree tree;
    m_nodes.emplace(
        m_watchers,
        cluster::JobNodes::Wishes{hosts, options.launcher, options.fan_out, {"watch", "--framed", "--mark", mark}},
        collect::host_name(tree));
    m_nodes->note_launch(options.launch_line, 0);
    m_watchers.await_start(sys::Clock::now() + k_time_for_first_reading);
  }

  WatchReport follow(sys::Foreground& command) {
    const double begin = time_now();
    while (!command.has_ended()) {
      m_watchers.listen(sys::Clock::now() + k_longest_nap);
      if (command.has_ended()) break;
      for (const Strings& line : m_watchers.local() != nullptr ? m_watchers.local()->launches : std::vector<Strings>{})
        m_nodes->note_launch(line, time_now() - begin);
      m_nodes->update(time_now() - begin);
    }
    judge::Watched watched{.seconds = time_now() - begin, .status = command.status(), .facts = [&] { return facts(); }};
    m_watchers.finish(sys::Clock::now() + k_time_for_last_reading);
    watched.nodes = m_watchers.others();
    const NodeUse* local = m_watchers.local();
    // A login node that only launches the job is not one of its nodes.
    if (local != nullptr && (!m_nodes->are_known() || m_nodes->includes_own_host() || local->spans_nodes))
      watched.nodes.push_back(*local);
    std::ranges::sort(watched.nodes, natural_less, &NodeUse::host);
    watched.is_whole = m_nodes->are_known() && m_watchers.silent().empty();
    watched.remarks = m_nodes->remarks();
    if (!m_nodes->are_known() && watched.remarks.empty() && local != nullptr && local->spans_nodes)
      watched.remarks.emplace_back("Only this node was watched; -w names the job's others.");
    if (submits_job(m_options.launch_line.front()) && local != nullptr && local->launches.empty())
      watched.remarks.emplace_back(
          "A job that is submitted runs later. To watch it, put 'ibdoctor watch' into its script.");
    sys::Tree tree;
    return judge::judge_watch(
        watched, ignored_rules(m_options, collect::site_of(tree, m_options.config, collect::host_name(tree))));
  }

 private:
  std::optional<Node> facts() const try {
    if (m_watchers.facts()) return m_watchers.facts();
    // This host's facts stand for the job's nodes only if it is one of them.
    if (m_watchers.local() == nullptr || !m_watchers.local()->spans_nodes) return std::nullopt;
    collect::Request request{.as_itself = true};
    request.groups.erase(collect::Group::probe);
    return load_node(m_options, request);
  } catch (const Error&) {
    return std::nullopt;
  }

  Options m_options;
  cluster::Watchers m_watchers;
  std::optional<cluster::JobNodes> m_nodes;
};

// Standard output is the job's.
void deliver(const WatchReport& watch, const Options& options) {
  const std::string text = report::as_text(watch, report::Colour::off);
  const std::string chosen = options.format == "json" ? report::as_json(watch) : text;
  sys::write_all(STDERR_FILENO, options.output == "-" ? chosen : text);
  if (options.output != "-") sys::write_named_file(options.output, chosen);
}

}  // namespace

int watch(const Options& options) {
  if (options.framed) {
    measure_job(options);
    return 0;
  }
  if (options.launch_line.empty()) return show_ports_live(options);
  if (!options.root.empty()) throw Error("a command is watched on the live host, so --root cannot go with it");
  std::ranges::for_each(options.ignore, rule_named);
  const Strings hosts = options.nodes.empty() ? Strings{} : cluster::nodes_in_set(join(options.nodes, ","));
  const std::string mark = sys::random_token();
  // Whatever fails from here on, the command runs, and its status is ours.
  const auto attempt = [](const std::function<void()>& work) {
    try {
      work();
    } catch (const std::exception& error) {
      warn(fmt::format("watch has no report: {}", error.what()));
    }
  };
  std::optional<Watch> watching;
  attempt([&] { watching.emplace(options, hosts, mark); });
  // An outer `watch` must still know its job.
  const char* outer = std::getenv(collect::k_watch_variable);
  sys::Foreground command(options.launch_line, collect::k_watch_variable, outer != nullptr ? mark + "," + outer : mark);
  if (watching) attempt([&] { deliver(watching->follow(command), options); });
  command.wait();
  command.end_alike();
}

}  // namespace ibdoctor::cli
