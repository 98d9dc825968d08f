#include "judge/cluster.hpp"

#include <set>

#include <fmt/format.h>

#include "assess/kinds.hpp"
#include "assess/pairs.hpp"
#include "judge/findings.hpp"
#include "judge/ping.hpp"
#include "judge/silences.hpp"
#include "rules/catalog.hpp"

namespace ibdoctor::judge {
namespace {

Findings findings_of_pair(const PairResult& pair) {
  const rules::Rule& rule = rules::rule_with(&rules::Rule::explain_slow_pair);
  if (pair.state != PairState::slow) return pair.findings;
  const Findings own = filter(pair.findings, is_about_speed);
  return own.empty() ? Findings{signed_by(rule, rule.explain_slow_pair(pair))} : own;
}

// A fabric that is slow throughout is one finding of each rule, with the figures of its first pair.
void add_to_slow_nodes(Finding of_pair, std::map<std::string, Finding>& by_rule) {
  const Strings ends = std::exchange(of_pair.hosts, {});
  of_pair.evidence.insert(of_pair.evidence.begin(),
                          {std::exchange(of_pair.summary, "the nodes are slow with every partner that was tried")});
  Strings& hosts = by_rule.try_emplace(of_pair.id, of_pair).first->second.hosts;
  for (const std::string& host : ends) add_once(hosts, host);
}

// A node is blamed if it did badly with two partners and well with none. Otherwise both ends of a bad pair are.
Findings pair_findings(const std::vector<PairResult>& results) {
  const assess::PairRecord record(results);
  Findings findings;
  std::set<std::pair<std::string, std::string>> blamed;
  std::map<std::string, Finding> slow_throughout;
  for (const PairResult& result : results) {
    if (result.state != PairState::fails)
      append(findings, filter(result.findings, [](const Finding& one) { return one.hosts.size() == 1; }));
  }
  for (const PairResult* result : record.bad_pairs) {
    const Strings ends{result->hosts.near, result->hosts.far};
    const Strings at_fault = filter(ends, [&](const std::string& host) { return record.is_at_fault(host); });
    for (Finding finding : findings_of_pair(*result)) {
      if (finding.hosts.size() > 1 && at_fault.size() == 2 && result->state == PairState::slow) {
        add_to_slow_nodes(std::move(finding), slow_throughout);
        continue;
      }
      const bool is_one_end = finding.hosts.size() > 1 && at_fault.size() == 1;
      if (is_one_end && !blamed.emplace(at_fault.front(), finding.id).second) continue;
      if (is_one_end) {
        finding.evidence.insert(finding.evidence.begin(), {finding.summary});
        finding.hosts = at_fault;
        finding.scope = Scope::node;
        finding.summary = result->state == PairState::slow ? "the node is slow with every partner that was tried"
                                                           : "the node fails with every partner that was tried";
      }
      findings.push_back(finding);
    }
  }
  for (const auto& [id, finding] : slow_throughout) findings.push_back(finding);
  return findings;
}

// A finding across nodes about the names of ports is merged with those nodes' own finding about them.
void add_port_names(Findings& findings, const Findings& across) {
  const auto hosts_in = [](const Finding& one) { return std::set(one.hosts.begin(), one.hosts.end()); };
  std::map<std::set<std::string>, size_t> places;
  for (size_t index = 0; index < findings.size(); ++index) {
    if (rule_of(findings[index]).names_a_port) places.emplace(hosts_in(findings[index]), index);
  }
  for (const Finding& shared : across) {
    const auto [place, is_new] = places.emplace(hosts_in(shared), findings.size());
    Finding& own = is_new ? findings.emplace_back(shared) : findings[place->second];
    if (own.severity <= shared.severity) {
      own = shared;
    } else {
      append(own.evidence, shared.evidence);
      own.fix = shared.fix;  // the node's own fix would name a device, and so break the other nodes
    }
  }
}

// A node alone cannot be sure that its slow link is a fault. It is, if most nodes like it have more.
void confirm_notes(const assess::Cluster& cluster, std::vector<assess::Profile>& profiles) {
  const auto confirm = [](assess::Profile& node, const assess::Fact& own, const assess::ValueGroup& usual) {
    for (Finding& finding : node.findings) {
      const rules::Rule& rule = rule_of(finding);
      if (finding.severity != Severity::note || !rule.is_about_a_cable || !bears_on(own, rule.depends_on)) continue;
      finding.severity = Severity::warning;
      finding.evidence.push_back({fmt::format("{} nodes like it have {}", usual.size(), usual.value())});
      node.alarms.emplace_back(rule.id, rule.depends_on);
    }
  };
  for (const assess::Kind& kind : cluster.kinds) {
    for (const assess::Disagreement& disagreement : kind.disagreements) {
      const assess::ValueGroup& usual = disagreement.groups.front();
      for (const assess::ValueGroup& group : disagreement.groups) {
        if (!disagreement.has_clear_majority || group.fact == nullptr || usual.fact == nullptr ||
            !(group.fact->amount < usual.fact->amount))
          continue;
        for (const assess::Profile* node : group.nodes)
          confirm(profiles[static_cast<size_t>(node - profiles.data())], *group.fact, usual);
      }
    }
  }
}

Findings findings_in(const ClusterSurvey& survey, const assess::Cluster& cluster) {
  Findings own;
  for (const assess::Profile& node : survey.profiles) append(own, node.findings);
  append(own, pair_findings(survey.pairs));
  Findings findings = fold_by_host(own);
  append(findings, findings_of(survey.silences));
  for (const rules::Rule* rule : rules::catalog()) {
    if (rule->check_cluster == nullptr) continue;
    const Findings across =
        map_to(rule->check_cluster(cluster), [&](const Finding& one) { return signed_by(*rule, one); });
    rule->names_a_port ? add_port_names(findings, across) : append(findings, across);
  }
  put_in_order(findings);
  return findings;
}

void list_differences(const assess::Cluster& nodes, ClusterReport& cluster) {
  size_t left_out = 0;
  const auto as_listed = [](const assess::ValueGroup& group) {
    return NodeGroup{group.value(), hosts_of(group.nodes)};
  };
  for (const assess::Kind& kind : nodes.kinds) {
    cluster.kinds.push_back({kind.title, hosts_of(kind.nodes)});
    for (const assess::Disagreement& disagreement : kind.disagreements) {
      if (disagreement.groups.front().unlisted > 0) {
        ++left_out;
      } else {
        cluster.differences.push_back({kind.title, disagreement.fact().name, map_to(disagreement.groups, as_listed)});
      }
    }
  }
  if (left_out == 0) return;
  cluster.report.remarks.push_back(fmt::format(
      "The list of differences is at its limit, and leaves out {} that most nodes lack. No finding is left out.",
      counted(left_out, "name")));
}

// Leaving nodes out does not help against a job's settings, or a warning, that all of them have.
bool marks_as_bad(const Finding& finding, size_t checked) {
  return finding.hosts.size() < checked || (finding.severity == Severity::error && finding.scope != Scope::job);
}

Strings port_row(const assess::PortPlace& port) {
  const std::string rate =
      port.gbps ? fmt::format("{} Gb/s{}", *port.gbps, port.lanes ? fmt::format(" ({}X)", *port.lanes) : "") : "";
  return {port.name, port.card, port.firmware, port.network, name_of(port.state), rate, join(port.addresses)};
}

// The gravest of those that set a node apart come first, and of these, the one nearest to the hardware.
void put_telling_first(const Findings& findings, size_t checked, NodeRow& row) {
  std::ranges::stable_sort(row.findings, {}, [&](size_t index) {
    const Finding& finding = findings[index];
    return std::tuple(finding.hosts.size() >= checked, -static_cast<int>(finding.severity), rule_of(finding).layer,
                      finding.hosts.size());
  });
}

std::optional<Period> time_of_snapshots(const ClusterSurvey& survey) {
  std::optional<Period> all;
  for (const assess::Profile& node : survey.profiles) {
    if (!node.time) continue;
    const Period seen = all.value_or(Period{*node.time, *node.time});
    all = {std::min(seen.from, *node.time), std::max(seen.to, *node.time)};
  }
  return all;
}

void list_nodes(const ClusterSurvey& survey, Detail detail, ClusterReport& cluster) {
  cluster.seen = time_of_snapshots(survey);
  std::map<std::string, NodeRow> rows;
  for (const assess::Profile& node : survey.profiles) {
    NodeRow& row = rows[node.host] = {node.host, NodeState::healthy, node.transport};
    if (detail == Detail::with_ports) row.ports = map_to(node.ports, port_row);
  }
  std::set<std::string> drained;
  for (const Silence& silence : survey.silences) {
    rows[silence.host] = {silence.host, silence.state};
    if (!silence.drain_reason.empty()) drained.insert(silence.host);
  }
  std::set<std::string> bad;
  const Findings& findings = cluster.report.findings;
  for (size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    if (!finding.caused_by.empty()) continue;
    for (const std::string& host : finding.hosts) {
      if (finding.severity == Severity::note) {
        if (detail == Detail::with_ports && rows.contains(host)) rows[host].notes.push_back(index);
        continue;
      }
      NodeRow& row = rows.at(host);
      if (row.state == NodeState::not_checked && drained.contains(host)) row.state = NodeState::error;
      row.state = std::max(row.state, finding.severity == Severity::error ? NodeState::error : NodeState::warning);
      row.findings.push_back(index);
      if (marks_as_bad(finding, survey.profiles.size())) bad.insert(host);
    }
  }
  for (auto& [host, row] : rows)
    put_telling_first(findings, survey.profiles.size(), cluster.nodes.emplace_back(std::move(row)));
  std::ranges::stable_sort(cluster.nodes, natural_less, &NodeRow::host);
  cluster.bad = {bad.begin(), bad.end()};
  // Draining a node again would overwrite the reason that names its fault.
  cluster.to_drain = filter(bad, [&](const std::string& host) { return !drained.contains(host); });
  cluster.not_checked = by_reason(
      filter(survey.silences, [&](const Silence& one) { return rows.at(one.host).state == NodeState::not_checked; }));
}

// A job across all nodes fares as it does on the worst of them.
void conclude_cluster(const ClusterSurvey& survey, ClusterReport& cluster) {
  const auto transports = map_to(survey.profiles, &assess::Profile::transport);
  Transport& transport = cluster.report.verdict.transport;
  transport = transports.empty() ? Transport::unknown : std::ranges::max(transports);
  if (transport == Transport::rdma && (contains(transports, Transport::unknown) || !survey.silences.empty()))
    transport = Transport::unknown;
  if (contains(map_to(survey.pairs, &PairResult::state), PairState::fails)) transport = Transport::fails;

  constexpr std::array k_states{"without a fault", "with warnings", "with errors", "unreachable", "not checked"};
  Strings counts;
  for (size_t state = 0; state < k_states.size(); ++state) {
    const auto count = std::ranges::count(cluster.nodes, static_cast<NodeState>(state), &NodeRow::state);
    if (count > 0) counts.push_back(fmt::format("{} {}", count, k_states.at(state)));
  }
  constexpr std::array k_outcomes{"", " A job across all of them would use RDMA.",
                                  " A job across all of them would use TCP.", " A job across all of them would fail."};
  cluster.report.conclusion = fmt::format("of {}, {}.{}", counted(cluster.nodes.size(), "node"), in_words(counts),
                                          k_outcomes.at(static_cast<size_t>(transport)));
}

}  // namespace

assess::Profile profile_of(const Node& node) {
  const Assessment assessed(node);
  Report report{.findings = findings_on(assessed)};
  rank(report, node.site.ignore);
  assess::Profile profile = assess::profile_of(assessed);
  profile.findings = std::move(report.findings);
  for (const Finding& finding : profile.findings) {
    if (finding.severity != Severity::note)
      profile.alarms.emplace_back(rule_of(finding).id, rule_of(finding).depends_on);
  }
  return profile;
}

ClusterReport judge_cluster(ClusterSurvey survey, const Strings& ignored, Detail detail) {
  const assess::Cluster nodes(survey.profiles);
  confirm_notes(nodes, survey.profiles);
  ClusterReport cluster{.report = {.findings = findings_in(survey, nodes), .remarks = survey.remarks},
                        .pairs = survey.pairs};
  list_differences(nodes, cluster);
  drop_ignored(cluster.report, ignored);
  list_nodes(survey, detail, cluster);
  conclude_cluster(survey, cluster);
  return cluster;
}

}  // namespace ibdoctor::judge
