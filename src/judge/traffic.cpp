#include "judge/traffic.hpp"

#include <fmt/format.h>

#include "judge/findings.hpp"
#include "judge/timeline.hpp"
#include "model/node_set.hpp"
#include "rules/catalog.hpp"
#include "stacks/catalog.hpp"

namespace ibdoctor::judge {
namespace {

void conclude_traffic(const std::vector<Flow>& flows, Report& report) {
  const Carrier worst = flows.empty() ? Carrier::unknown : std::ranges::max(flows, {}, &Flow::carrier).carrier;
  constexpr std::array k_conclusions{"the kernel does not show these processes' traffic.",
                                     "nothing moved between nodes while ibdoctor watched; try a longer --interval.",
                                     "traffic between nodes goes over RDMA.", "traffic between nodes goes over TCP."};
  report.conclusion = flows.empty() ? fmt::format("no {} process is running here; only root sees other users'.",
                                                  stacks::job_libraries())
                                    : k_conclusions.at(static_cast<size_t>(worst));
  report.verdict.transport = from_name<Transport>(name_of(worst)).value_or(Transport::unknown);
  for (const Flow& flow : flows) {
    for (const std::string& port : worst == Carrier::rdma ? flow.via : Strings{}) add_once(report.verdict.ports, port);
  }
}

}  // namespace

Findings explain_tcp(const Flow& flow, const Node& process) {
  const Assessment node(process);
  const rules::Rule& rule = rules::rule_with(&rules::Rule::explain_tcp_flow);
  // The job is running, so a prediction that it fails has been refuted.
  Report report{.findings = filter(findings_on(node), [](const Finding& finding) {
                  return finding.severity != Severity::note && !rule_of(finding).is_last_resort;
                })};
  Finding* predicted = first_where(report.findings, [&](const Finding& finding) { return finding.id == rule.id; });
  Finding& finding = predicted != nullptr
                         ? *predicted
                         : report.findings.emplace_back(finding_on(node, rule, {.severity = Severity::warning}));
  rule.explain_tcp_flow(flow, finding);
  rank(report, process.site.ignore);
  return report.findings;
}

Report judge_traffic(const std::vector<NodeTraffic>& nodes, const Strings& ignored) {
  Report report{.host = fold_hosts(map_to(nodes, &NodeTraffic::host))};
  std::vector<Flow> flows;
  Findings on_links;
  for (const NodeTraffic& node : nodes) {
    append(flows, node.flows);
    for (const auto& [job, facts] : node.facts_by_job) {
      const Flow* flow = first_where(
          node.flows, [&, &id = job](const Flow& one) { return one.process.job == id && one.carrier == Carrier::tcp; });
      if (flow != nullptr) append(report.findings, explain_tcp(*flow, facts));
    }
    for (const Growth& growth : node.growths) {
      for (const Finding& finding : findings_in(growth)) on_links.emplace_back(finding).hosts = {node.host};
    }
  }
  if (nodes.size() > 1) report.findings = fold_by_host(report.findings);
  put_in_order(on_links);
  append(report.findings, on_links);
  drop_ignored(report, ignored);
  conclude_traffic(flows, report);
  return report;
}

}  // namespace ibdoctor::judge
