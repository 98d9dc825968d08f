#include "judge/ping.hpp"

#include <fmt/format.h>

#include "assess/trials.hpp"
#include "judge/findings.hpp"
#include "judge/silences.hpp"
#include "rules/catalog.hpp"
#include "stacks/catalog.hpp"

namespace ibdoctor::judge {
namespace {

// What the rule would say of a log's message about that end's port.
Finding suspicion_of(const rules::Rule& rule, const assess::FailedTrial& failed) {
  const LinkEnd& end = failed.trial.ports[failed.side];
  const Symptom symptom{.details = {{"device", end.device},
                                    {"port", std::to_string(end.port)},
                                    {"module", "rdma_ucm"},
                                    {"peer", failed.place(other_than(failed.side))}}};
  const Assessment& node = failed.nodes[failed.side];
  const Node unknown;
  auto finding = rule.suspect(node, symptom);
  // The trial has failed, even if the node's facts rule the cause out.
  if (!finding) finding = rule.suspect(Assessment(unknown), symptom);
  finding->confidence = failed.confidence;
  return finding_on(node, rule, *finding);
}

// If the node's own check has a finding of that rule, that one is taken, since it knows the origin and the fix.
Finding cause_of_failure(const assess::FailedTrial& failed, const BySide<Findings>& checked) {
  const rules::Rule& rule = **std::ranges::find_if(
      rules::catalog(), [&](const rules::Rule* one) { return contains(one->explains, failed.fault); });
  const Finding* known = first_where(checked[failed.side], [&](const Finding& one) { return one.id == rule.id; });
  Finding finding = known != nullptr ? *known : suspicion_of(rule, failed);
  if (lies_between_ends(failed.fault)) {
    finding.scope = Scope::fabric;
    add_once(finding.hosts, failed.nodes.far.host.name);
  }
  if (rule.describe_trial != nullptr) rule.describe_trial(failed, finding);
  return finding;
}

std::string remark_on(Scheme scheme, PortRef port) {
  Strings remarks;
  for (const stacks::StackType* type : stacks::catalog()) {
    if (const auto remark = type->behaviour.remark_on_scheme) remarks.push_back(remark(scheme, port));
  }
  std::erase(remarks, "");
  return join(remarks, "; ");
}

void add_cause(Findings& findings, const Finding& cause, const Evidence& evidence) {
  Finding* same = first_where(
      findings, [&](const Finding& one) { return one.summary == cause.summary && one.hosts == cause.hosts; });
  (same != nullptr ? *same : findings.emplace_back(cause)).evidence.push_back(evidence);
}

// If the node has no usable port, all its findings may tell why.
bool bears_on_ping(const Finding& finding, const Assessment& node) {
  return node.ports.best.empty() ||
         (finding.severity != Severity::note && contains(rule_of(finding).shown_by, rules::Command::ping));
}

void conclude_ping(const Ping& ping, Report& report) {
  const auto working = filter(ping.trials, [](const Trial& trial) { return !trial.failure; });
  Strings schemes;
  for (const Trial& trial : working) {
    add_once(report.verdict.ports, trial.ports.near.name());
    add_once(schemes, name_of(trial.scheme));
  }
  const std::string hosts = fmt::format("between {} and {}", ping.nodes.near.host.name, ping.nodes.far.host.name);
  report.verdict.transport = !working.empty()    ? Transport::rdma
                             : ping.lost.empty() ? Transport::fails
                                                 : Transport::unknown;
  report.conclusion = !working.empty()    ? fmt::format("RDMA works {}, with {}{}.", hosts, in_words(schemes),
                                                     working.size() < ping.trials.size() ? "; other trials failed" : "")
                      : ping.lost.empty() ? fmt::format("RDMA does not work {}.", hosts)
                                          : fmt::format("unknown, since the test {} could not be finished.", hosts);
}

}  // namespace

Report judge_ping(Ping& ping, const Strings& ignored) {
  const BySide<Assessment> nodes{Assessment(ping.nodes.near), Assessment(ping.nodes.far)};
  Report report{.host = nodes.near.host.name, .context = {"ping to " + nodes.far.host.name}};
  if (!ping.lost.empty())
    report.findings = {
        finding_of({.host = nodes.far.host.name, .why = ping.lost, .lacks_ibdoctor = ping.far_end_absent})};
  const BySide<Findings> checked{findings_on(nodes.near), findings_on(nodes.far)};
  for (const Side side : k_sides)
    append(report.findings,
           filter(checked[side], [&](const Finding& finding) { return bears_on_ping(finding, nodes[side]); }));
  for (Trial& trial : ping.trials) {
    if (const auto failed = examine(nodes, ping, trial)) {
      add_cause(
          report.findings, cause_of_failure(*failed, checked),
          {fmt::format("{}: {}", name_of(trial.scheme), trial.failure->text()), nodes[trial.failure->side].host.name});
    } else if (const auto port = find_port(nodes.near.host, trial.ports.near.name()); port && !trial.failure) {
      trial.remark = remark_on(trial.scheme, *port);
    }
  }
  const rules::Rule& on_speeds = rules::rule_with(&rules::Rule::check_speeds);
  for (const Finding& finding : on_speeds.check_speeds(ping)) report.findings.push_back(signed_by(on_speeds, finding));
  conclude_ping(ping, report);
  rank(report, ignored);
  return report;
}

PairResult judge_pair(Ping ping, int round) {
  PairResult pair{.hosts = {ping.nodes.near.host.name, ping.nodes.far.host.name}, .round = round};
  if (!ping.lost.empty() && ping.trials.empty()) {
    pair.why = ping.lost;
    return pair;
  }
  pair.findings = judge_ping(ping, ping.nodes.near.site.ignore).findings;
  pair.rails = filter(ping.speeds, [](const Speed& one) { return !one.ports.near.empty(); });
  if (!pair.rails.empty()) pair.speed = std::ranges::min(pair.rails, {}, &Speed::gbps);
  const Finding* slow = first_where(pair.findings, is_about_speed);
  const bool has_error = contains(map_to(pair.findings, &Finding::severity), Severity::error);
  const bool has_dead_rail = std::ranges::any_of(ping.trials, [&](const Trial& trial) {
    return !contains(map_to(pair.rails, [](const Speed& one) { return one.ports.near; }), trial.ports.near.name());
  });
  pair.state = !pair.speed || has_error || has_dead_rail ? PairState::fails
               : slow != nullptr                         ? PairState::slow
                                                         : PairState::works;
  if (pair.state == PairState::slow)
    pair.why = fmt::format("{:.3g} Gb/s and {:.1f} us; {}", pair.speed->gbps, pair.speed->latency.median,
                           slow->evidence.front().text);
  return pair;
}

bool is_about_speed(const Finding& finding) {
  return rule_of(finding).check_speeds != nullptr;
}

}  // namespace ibdoctor::judge
