#include "cli/common.hpp"
#include "collect/traffic.hpp"
#include "report/json.hpp"
#include "rules/traffic.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

using collect::Group;

int pid_in(const std::string& word) {
  const auto pid = is_digits(word) ? leading_number<int>(word) : std::nullopt;
  if (!pid) throw Error("'{}' is not a process id", word);
  return *pid;
}

// The program's own search path counts, and its library speaks for a script.
Node facts_of(const Activity& process, const Options& options) {
  Options about = options;
  about.launch_line = {fmt::format("/proc/{}/exe", process.pid), process.library};
  Node node = load_node(
      about, {.groups = {Group::providers, Group::software, Group::origins, Group::stacks}, .pid = process.pid});
  node.launch = {};  // it did start
  return node;
}

void conclude(const std::vector<Flow>& flows, Report& report) {
  const Carrier worst = flows.empty() ? Carrier::unknown : std::ranges::max(flows, {}, &Flow::carrier).carrier;
  constexpr std::array k_conclusions{"the kernel does not show these processes' traffic.",
                                     "nothing moved between nodes while ibdoctor watched; try a longer --interval.",
                                     "traffic between nodes goes over RDMA.", "traffic between nodes goes over TCP."};
  report.conclusion = flows.empty() ? "no MPI or NCCL process is running here; only root sees other users'."
                                    : k_conclusions.at(static_cast<size_t>(worst));
  report.verdict.transport = from_name<Transport>(name_of(worst)).value_or(Transport::unknown);
  for (const Flow& flow : flows) {
    for (const std::string& port : worst == Carrier::rdma ? flow.via : Strings{}) add_once(report.verdict.ports, port);
  }
}

}  // namespace

int ps(const Options& options) {
  const Node node = load_node(options, {.groups = {}, .as_itself = true});
  const std::chrono::duration<double> interval(options.watch);
  const std::vector<Flow> flows =
      rules::judge_traffic(node, collect::observe(node, map_to(options.operands, pid_in), interval));

  Report report{.host = node.host};
  Strings explained;
  for (const Flow& flow : flows) {
    if (flow.carrier != Carrier::tcp || contains(explained, flow.process.job)) continue;
    explained.push_back(flow.process.job);
    append(report.findings, rules::explain_tcp(flow, facts_of(flow.process, options)));
  }
  conclude(flows, report);
  print(options.format == "json" ? report::as_json(flows, report) : report::as_text(flows, report, colour_of_output()));
  return status_of(report);
}

}  // namespace ibdoctor::cli
