// The two ways in which `watch` looks at one node: for a job, and live.
#include <csignal>
#include <ctime>

#include "cli/traffic.hpp"
#include "cluster/gather.hpp"
#include "collect/job_meter.hpp"
#include "judge/history.hpp"
#include "judge/ranking.hpp"
#include "model/messages.hpp"
#include "report/json.hpp"
#include "report/traffic.hpp"
#include "sys/interrupt.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

using Seconds = std::chrono::duration<double>;

sys::Deadline in_seconds(double seconds) {
  return sys::Clock::now() + std::chrono::duration_cast<sys::Clock::duration>(Seconds(seconds));
}

// Repeats a look so seldom that it takes a small share of one core. A young job is looked at more often, since it may
// be a short one.
class Pace {
 public:
  void take_if_due(const std::function<void()>& look) {
    constexpr double k_pause_per_cost = 400;
    constexpr double k_shortest_pause = 0.1;
    constexpr double k_longest_early_pause = 0.25;
    const sys::Deadline start = sys::Clock::now();
    if (start < m_due) return;
    const std::clock_t used = std::clock();
    look();
    // Waiting for the adapter's firmware uses no processor, but keeps the firmware from the job.
    const double cost = std::max(static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC,
                                 Seconds(sys::Clock::now() - start).count() / 10);
    const double longest = std::max(k_longest_early_pause, Seconds(start - m_begin).count() / 5);
    m_due = in_seconds(std::clamp(k_pause_per_cost * cost, k_shortest_pause, longest));
  }

  sys::Deadline due() const { return m_due; }

 private:
  sys::Deadline m_begin = sys::Clock::now();
  sys::Deadline m_due = m_begin;
};

// Gathering a rank's facts takes a while, in which the looks must go on.
class FactFinder {
 public:
  void start(const Activity& rank, const Options& options) {
    if (m_program) return;
    m_program = std::make_unique<sys::Program>([&] {
      const Node facts = facts_of(rank, options);
      // Of a process that has ended meanwhile, only some facts were read.
      if (sys::Tree().exists(fmt::format("/proc/{}/exe", rank.pid)))
        cluster::answer(facts.host.name, to_message(WatchMessage{.facts = facts}));
    });
  }

  void pass_on() {
    if (!m_program || m_program->has_ended()) return;
    sys::Program::await_any({m_program.get()}, sys::Clock::now());
    while (const auto line = m_program->take_line()) print(*line + "\n");
  }

 private:
  std::unique_ptr<sys::Program> m_program;
};

}  // namespace

void measure_job(const Options& options) {
  sys::survive_one_interrupt();
  // Slurm sends the signals that a job has asked for to all of its steps.
  for (const int number : {SIGUSR1, SIGUSR2}) std::signal(number, SIG_IGN);
  const Node node = node_with_counters(options);
  collect::JobMeter meter(node, {options.mark, options.age < 0 ? std::nullopt : std::optional(options.age)});
  judge::Timeline timeline;
  timeline.add(sample_of(node.host));
  const sys::Deadline begin = sys::Clock::now();
  sys::Deadline next_report = begin;
  size_t news = 0;
  // The job's end may take this process with it, so each report holds all that has been seen so far.
  const auto report = [&](bool is_final) {
    const size_t seen = timeline.incidents() + meter.launches();
    if (std::exchange(news, seen) == seen && !is_final && sys::Clock::now() < next_report) return;
    NodeUse use = meter.use();
    use.links = timeline.result();
    use.is_final = is_final;
    cluster::answer(use.host, to_message(WatchMessage{use}));
    next_report = in_seconds(std::max(2.0, Seconds(sys::Clock::now() - begin).count() / 4));
  };
  Pace ports;
  Pace processes;
  FactFinder finder;
  report(false);
  while (!sys::wait_for(STDIN_FILENO, POLLIN, std::min(ports.due(), processes.due())) && !sys::was_interrupted()) {
    ports.take_if_due([&] { timeline.add(meter.look_at_ports()); });
    processes.take_if_due([&] { meter.look_at_processes(); });
    if (meter.tcp_rank()) finder.start(*meter.tcp_rank(), options);
    finder.pass_on();
    report(false);
  }
  timeline.add(meter.look_at_ports());
  finder.pass_on();
  report(true);
}

int show_ports_live(const Options& options) {
  Node node = node_with_counters(options);
  if (ports_of(node.host).empty()) throw Error("this node has no RDMA port to show; a command to watch goes after --");
  sys::survive_one_interrupt();
  sys::Tree tree = tree_of(options);
  judge::Timeline timeline;
  timeline.add(sample_of(node.host));
  std::map<std::string, Growth> totals;
  for (size_t shown = 0; options.count == 0 || shown < options.count; ++shown) {
    sys::wait_for_any({}, in_seconds(options.watch));
    if (sys::was_interrupted()) break;
    collect::note_rises(tree, node);
    timeline.add(sample_of(node.host));
    for (const PortRef port : ports_of(node.host)) totals[port.name()].add(growth_of(node.host, port));
    constexpr const char* k_clear_screen = "\x1b[H\x1b[J";
    if (options.format == "text")
      print((isatty(STDOUT_FILENO) != 0 ? k_clear_screen : "") + report::rate_table(node.host, totals));
  }
  const NodeHistory links = timeline.result();
  WatchReport watch{{.host = node.host.name,
                     .findings = judge::incident_findings(links),
                     .remarks = judge::remarks_on_stuck_ports({links})},
                    links.period.to - links.period.from,
                    0,
                    {node.host.name}};
  judge::rank(watch.report, node.site.ignore);
  for (const auto& [port, growth] : totals)
    watch.usages.push_back(
        {growth.packets() > 0 ? Carrier::rdma : Carrier::idle, port, watch.hosts, growth.packets(), growth.bytes()});
  const size_t found = watch.report.findings.size();
  watch.report.conclusion =
      fmt::format("{} on the links in {}.", found == 0 ? "nothing was found" : counted(found, "finding"),
                  duration_text(watch.seconds));
  const bool is_painted = options.output == "-" && colour_of_output() == report::Colour::on;
  sys::write_named_file(options.output,
                        options.format == "json"
                            ? report::as_json(watch)
                            : report::as_text(watch, is_painted ? report::Colour::on : report::Colour::off));
  return status_of(watch.report);
}

}  // namespace ibdoctor::cli
