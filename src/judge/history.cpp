#include "judge/history.hpp"

#include <fmt/format.h>

#include "advice/settings.hpp"
#include "judge/ranking.hpp"
#include "judge/traffic.hpp"
#include "model/node_set.hpp"
#include "ports/survey.hpp"
#include "rules/catalog.hpp"
#include "stacks/settings.hpp"

namespace ibdoctor::judge {
namespace {

constexpr size_t k_most_incidents_shown = 5;
constexpr size_t k_most_tcp_findings = 10;

std::optional<Finding> finding_of_incidents(const std::vector<const Incident*>& incidents) {
  const rules::Rule* rule = rules::find_rule(incidents.front()->rule);
  if (rule == nullptr || rule->check_growth == nullptr) return std::nullopt;
  Growth all{incidents.front()->growth.port};
  std::vector<Evidence> evidence;
  std::set<std::string> jobs;
  std::optional<Finding> latest;
  for (const Incident* incident : incidents) {
    all.add(incident->growth);
    jobs.insert(incident->jobs.begin(), incident->jobs.end());
    if (const auto own = rule->check_growth(incident->growth)) {
      evidence.push_back({fmt::format("{}, {}", period_text(incident->period), own->evidence.front().text)});
      latest = own;
    }
  }
  // Taken together, the traffic of all may outweigh the errors.
  auto finding = rule->check_growth(all);
  if (!finding || finding->severity == Severity::note) finding = latest;
  if (!finding) return std::nullopt;
  if (const size_t count = evidence.size(); count > k_most_incidents_shown) {
    evidence.erase(evidence.begin(), evidence.end() - k_most_incidents_shown);
    evidence.push_back({fmt::format("and {} before these", count - k_most_incidents_shown)});
  }
  finding->evidence = evidence;
  finding->period = {incidents.front()->period.from, incidents.back()->period.to};
  finding->jobs.assign(jobs.begin(), jobs.end());
  std::ranges::sort(finding->jobs, natural_less);
  return signed_by(*rule, *finding);
}

Findings present_faults(const NodeHistory& history) {
  Findings findings;
  for (const rules::Rule* rule : filter(rules::catalog(), &rules::Rule::check_history)) {
    if (const auto finding = rule->check_history(history))
      findings.emplace_back(signed_by(*rule, *finding)).hosts = {history.host};
  }
  return findings;
}

std::vector<TcpJob> tcp_jobs_in(const std::vector<NodeHistory>& nodes) {
  std::map<std::string, TcpJob> by_id;
  for (const NodeHistory& node : nodes) {
    for (const JobRun& run : node.jobs) {
      if (run.carrier() != Carrier::tcp) continue;
      // Outside a scheduler, a job is named after a process, which means nothing on another node.
      const std::string key = has(run.job.id, " ") ? run.job.id + node.host : run.job.id;
      TcpJob& job = by_id.try_emplace(key, TcpJob{run.job, {}, run.period}).first->second;
      if (!job.job.cause) job.job.cause = run.job.cause;
      job.hosts.push_back(node.host);
      job.period = {std::min(job.period.from, run.period.from), std::max(job.period.to, run.period.to)};
      job.node_hours += run.seconds / k_seconds_per_hour;
    }
  }
  std::vector<TcpJob> jobs = map_to(by_id, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(jobs, std::greater{}, &TcpJob::node_hours);
  return jobs;
}

// The job's cause, if a rule of this release has its id, and then that it ran over TCP.
Findings findings_of(const TcpJob& tcp) {
  const rules::Rule& rule = rules::rule_with(&rules::Rule::explain_tcp_flow);
  Finding finding =
      signed_by(rule, {.severity = Severity::warning, .hosts = tcp.hosts, .period = tcp.period, .jobs = {tcp.job.id}});
  rule.explain_tcp_flow({.process = {.job = tcp.job.id, .user = tcp.job.user}, .via = tcp.job.over}, finding);
  const rules::Rule* blamed = tcp.job.cause ? rules::find_rule(tcp.job.cause->id) : nullptr;
  if (blamed == nullptr) return {finding};
  Finding cause = finding;
  cause.scope.reset();
  cause.summary = tcp.job.cause->summary;
  cause.evidence = {{tcp.job.cause->setting.empty() ? finding.evidence.front().text : tcp.job.cause->setting}};
  cause.fix = advice::ask_again_in_job(blamed->id);
  finding.caused_by = blamed->id;
  return {signed_by(*blamed, cause), finding};
}

void conclude_history(const std::vector<NodeHistory>& nodes, const HistoryQuery& query, HistoryReport& whole) {
  Report& report = whole.report;
  const bool has_rdma = std::ranges::any_of(nodes, &NodeHistory::has_rdma_job);
  report.verdict.transport = !whole.tcp_jobs.empty() ? Transport::tcp : has_rdma ? Transport::rdma : Transport::unknown;
  const auto on_links = static_cast<size_t>(std::ranges::count_if(report.findings, [](const Finding& finding) {
    return rule_of(finding).check_growth != nullptr || rule_of(finding).check_history != nullptr;
  }));
  const bool has_interval =
      std::ranges::any_of(nodes, [](const NodeHistory& node) { return node.period.to > node.period.from; });
  const std::string links = on_links > 0   ? counted(on_links, "finding") + " on the links"
                            : has_interval ? "nothing was found on the links"
                                           : "the links cannot be judged without two samples";
  if (query.job.empty()) {
    report.conclusion = fmt::format("{}; {} seen on TCP.", links,
                                    whole.tcp_jobs.empty() ? "no job was" : counted(whole.tcp_jobs.size(), "job"));
    return;
  }
  const std::string transport = !whole.tcp_jobs.empty() ? "ran over TCP"
                                : has_rdma              ? "used RDMA"
                                           : "was not seen talking to other nodes, so its transport is unknown";
  report.conclusion = fmt::format("job {} {}; {}.", query.job, transport, links);
}

Blame blame_in(const Finding& cause, const Node& facts) {
  Blame blame{cause.id, cause.summary};
  const stacks::Settings settings(facts.job);
  for (const Setting& setting : settings.all()) {
    if (blame.setting.empty() && contains(cause.evidence, stacks::seen(setting)))
      blame.setting = fmt::format("{}={}", setting.name, setting.value);
  }
  return blame;
}

}  // namespace

Findings incident_findings(const NodeHistory& history) {
  std::map<std::pair<std::string, std::string>, std::vector<const Incident*>> groups;
  for (const Incident& incident : history.incidents) groups[{incident.rule, incident.growth.port}].push_back(&incident);
  Findings findings;
  for (const auto& [key, incidents] : groups) {
    if (const auto finding = finding_of_incidents(incidents)) findings.emplace_back(*finding).hosts = {history.host};
  }
  return findings;
}

Strings remarks_on_stuck_ports(const std::vector<NodeHistory>& nodes) {
  std::map<std::string, Strings> hosts_by_port;
  for (const NodeHistory& node : nodes) {
    for (const std::string& port : node.stuck_ports) hosts_by_port[port].push_back(node.host);
  }
  return map_to(hosts_by_port, [](const auto& entry) {
    return fmt::format("An error counter of {} on {} is stuck at its maximum, so new errors may not show.", entry.first,
                       fold_hosts(entry.second));
  });
}

void blame_for_failure(Findings& findings) {
  for (Finding& finding : findings) {
    if (finding.period && finding.severity == Severity::warning && rule_of(finding).causes == rules::Effect::failure)
      finding.severity = Severity::error;
  }
}

HistoryReport judge_history(const std::vector<NodeHistory>& nodes, const HistoryQuery& query, const Strings& ignored) {
  HistoryReport whole{.tcp_jobs = tcp_jobs_in(nodes)};
  Report& report = whole.report;
  size_t samples = 0;
  Period period = nodes.front().period;
  for (const NodeHistory& node : nodes) {
    samples += node.samples;
    period = {std::min(period.from, node.period.from), std::max(period.to, node.period.to)};
    Findings own = incident_findings(node);
    for (const Finding& fault : query.job.empty() ? present_faults(node) : Findings{}) {
      if (!contains(map_to(own, &Finding::id), fault.id)) own.push_back(fault);
    }
    append(report.findings, own);
    append(report.remarks, node.remarks);
  }
  put_in_order(report.findings);
  for (const TcpJob& job : whole.tcp_jobs | std::views::take(k_most_tcp_findings))
    append(report.findings, findings_of(job));
  drop_ignored(report, ignored);
  for (Finding& finding : report.findings) {
    if (contains(ignored, finding.caused_by)) finding.caused_by.clear();
  }
  if (whole.tcp_jobs.size() > k_most_tcp_findings)
    report.remarks.push_back(
        fmt::format("Only the {} costliest jobs are explained; --job ID shows another.", k_most_tcp_findings));
  append(report.remarks, remarks_on_stuck_ports(nodes));
  report.context = {fold_hosts(map_to(nodes, &NodeHistory::host)), counted(samples, "sample"), period_text(period)};
  conclude_history(nodes, query, whole);
  return whole;
}

Findings reasons_to_drain(const Node& node, NodeHistory history) {
  // The site's own number says how many cards a node needs.
  if (node.site.active_ports) history.lost_adapters.clear();
  const ports::Survey survey(node);
  std::erase_if(history.incidents, [&](const Incident& incident) {
    const auto port = find_port(node.host, incident.growth.port);
    return !port || !contains(survey.fabric, *port);
  });
  return filter(present_faults(history), [&](const Finding& fault) { return !contains(node.site.ignore, fault.id); });
}

std::vector<JobSample> jobs_in(const NodeTraffic& traffic) {
  std::map<std::string, std::vector<Flow>> flows_by_job;
  for (const Flow& flow : traffic.flows) flows_by_job[flow.process.job].push_back(flow);
  std::vector<JobSample> jobs;
  for (const auto& [id, flows] : flows_by_job) {
    const auto count = [&, &all = flows](Carrier carrier) { return std::ranges::count(all, carrier, &Flow::carrier); };
    // One rank may talk to a logging server while the others use RDMA.
    const auto weight = [&](const Flow& flow) {
      return flow.carrier == Carrier::tcp && count(Carrier::tcp) <= count(Carrier::rdma) ? Carrier::idle : flow.carrier;
    };
    const Flow telling = std::ranges::max(flows, {}, weight);
    JobSample& job = jobs.emplace_back(JobSample{id, telling.process.user, telling.carrier, telling.via});
    if (job.transport != Carrier::tcp || !traffic.facts_by_job.contains(id)) continue;
    const Node& facts = traffic.facts_by_job.at(id);
    // A job that is about to use RDMA may set its connections up over TCP, and one sample can meet just that.
    constexpr double k_most_set_up_bytes_per_second = 1e6;
    if (!telling.process.open_ports.empty() && telling.bytes_per_second < k_most_set_up_bytes_per_second &&
        Assessment(facts).verdict.transport != Transport::tcp) {
      job = {id, job.user, Carrier::idle};
      continue;
    }
    const Findings findings = explain_tcp(telling, facts);
    const Finding* fallback = first_where(findings, [](const Finding& one) { return !one.caused_by.empty(); });
    if (fallback != nullptr)
      job.cause =
          blame_in(*first_where(findings, [&](const Finding& one) { return one.id == fallback->caused_by; }), facts);
  }
  return jobs;
}

}  // namespace ibdoctor::judge
