#include "judge/watch.hpp"

#include <fmt/format.h>

#include "assess/usage.hpp"
#include "judge/history.hpp"
#include "judge/ranking.hpp"
#include "judge/traffic.hpp"
#include "model/node_set.hpp"

namespace ibdoctor::judge {
namespace {

// What happens on a port that the job is known not to have used is a note.
Findings link_findings(const NodeUse& node) {
  const bool uses_any =
      std::ranges::any_of(node.ports, [](const PortUse& one) { return one.is_open && one.packets > 0; });
  NodeHistory used = node.links;
  NodeHistory unused{.host = node.host};
  std::erase_if(used.incidents, [&](const Incident& incident) {
    const PortUse* port = named(node.ports, incident.growth.port);
    const bool is_aside = port != nullptr && !port->is_open && (uses_any || !port->is_rail);
    if (is_aside) unused.incidents.push_back(incident);
    return is_aside;
  });
  Findings findings = incident_findings(used);
  for (Finding& finding : incident_findings(unused)) {
    finding.severity = Severity::note;
    finding.effect = "none on this job, which did not use that port";
    findings.push_back(finding);
  }
  return findings;
}

void add_gaps(const Watched& watched, const assess::JobUsage& usage, Report& report) {
  std::map<std::string, Strings> hosts_by_gap;
  for (const NodeUse& node : watched.nodes) {
    for (const std::string& gap : node.gaps) hosts_by_gap[gap].push_back(node.host);
    if (!node.is_final) hosts_by_gap["the end of the job was not seen"].push_back(node.host);
    for (const PortUse& port : node.ports) {
      if (port.is_rail && !port.is_counted) hosts_by_gap[port.name + " counts no traffic"].push_back(node.host);
    }
  }
  for (const auto& [gap, hosts] : hosts_by_gap)
    report.remarks.push_back(fmt::format("On {}, {}.", fold_hosts(hosts), gap));
  if (std::ranges::any_of(usage.usages, &Usage::is_shared)) {
    report.remarks.emplace_back(
        "The figures of a shared port hold the traffic of file systems or other jobs too, which cannot be told apart.");
  }
  append(report.remarks, remarks_on_stuck_ports(map_to(watched.nodes, &NodeUse::links)));
}

std::string conclusion_of(const Watched& watched, const assess::JobUsage& usage) {
  const std::string over = in_words(usage.names_of(usage.carrier));
  const std::string doubt = usage.confidence == Confidence::certain ? "" : "most likely ";
  if (usage.carrier == Carrier::rdma) return fmt::format("the job {}used RDMA over {}.", doubt, over);
  if (usage.carrier == Carrier::tcp)
    return fmt::format("the job {}used TCP{}.", doubt, over.empty() ? "" : " over " + over);
  if (watched.nodes.empty()) return "unknown, since nothing could be measured.";
  return "no traffic of the job between nodes was seen.";
}

}  // namespace

WatchReport judge_watch(const Watched& watched, const Strings& ignored) {
  assess::JobUsage usage(watched.nodes, watched.is_whole);
  const Strings hosts = map_to(watched.nodes, &NodeUse::host);
  Report report{.context = {"ibdoctor watch", fold_hosts(hosts), duration_text(watched.seconds)},
                .remarks = watched.remarks};
  std::erase(report.context, "");
  for (const NodeUse& node : watched.nodes) append(report.findings, link_findings(node));
  if (watched.status != 0) blame_for_failure(report.findings);
  put_in_order(report.findings);

  const NodeUse* with_rank = first_where(watched.nodes, std::mem_fn(&NodeUse::spans_nodes));
  const bool may_hide_tcp = usage.may_hide_tcp && watched.status == 0;
  const auto facts =
      with_rank != nullptr && (usage.carrier == Carrier::tcp || may_hide_tcp) ? watched.facts() : std::nullopt;
  if (may_hide_tcp && facts && Assessment(*facts).verdict.transport == Transport::tcp) {
    usage.carrier = Carrier::tcp;
    usage.confidence = Confidence::likely;
  }
  // TCP is no fault for a program without a message library, nor on nodes without RDMA.
  const bool has_ports = std::ranges::any_of(watched.nodes, [](const NodeUse& node) { return !node.ports.empty(); });
  if (usage.carrier == Carrier::tcp && with_rank != nullptr && has_ports) {
    const Flow flow{{.job = with_rank->job}, Carrier::tcp, usage.confidence, usage.names_of(Carrier::tcp)};
    for (const Finding& finding : explain_tcp(flow, facts.value_or(Node{.host = {.origin = Origin::paste}})))
      report.findings.emplace_back(finding).hosts = finding.scope == Scope::job ? hosts : finding.hosts;
  }
  drop_ignored(report, ignored);
  add_gaps(watched, usage, report);
  report.verdict.transport = from_name<Transport>(name_of(usage.carrier)).value_or(Transport::unknown);
  if (usage.carrier == Carrier::rdma) report.verdict.ports = usage.names_of(Carrier::rdma);
  report.conclusion = conclusion_of(watched, usage);
  return {report, watched.seconds, watched.status, hosts, usage.usages};
}

}  // namespace ibdoctor::judge
