#include "cluster/compare.hpp"

#include "cluster/folder.hpp"
#include "model/node_set.hpp"
#include "rules/diagnose.hpp"
#include "util/error.hpp"
#include "util/parallel.hpp"

namespace ibdoctor::cluster {
namespace {

using rules::Fact;
using rules::Topic;

Findings only_in(const Findings& findings, const Findings& others) {
  return filter(findings, [&](const Finding& one) {
    return std::ranges::none_of(
        others, [&](const Finding& other) { return other.id == one.id && other.severity == one.severity; });
  });
}

std::vector<Change> changes_between(const Node& before, const Node& after, const Findings& moved) {
  const BySide<rules::Facts> facts{rules::details_of(rules::Case(before)), rules::details_of(rules::Case(after))};
  std::map<std::pair<Topic, std::string_view>, BySide<const Fact*>> by_name;
  for (const Side side : k_sides) {
    for (const Fact& fact : facts[side].list) by_name[{fact.topic, fact.name}][side] = &fact;
  }
  std::vector<Change> changes;
  for (const auto& [key, both] : by_name) {
    const Fact& fact = *(both.far != nullptr ? both.far : both.near);
    const auto value = [](const Fact* one) { return one != nullptr ? std::optional(one->value) : std::nullopt; };
    const bool is_unknown = (both.near == nullptr && !facts.near.complete.contains(fact.topic)) ||
                            (both.far == nullptr && !facts.far.complete.contains(fact.topic));
    const bool is_identity = fact.topic == Topic::address && before.host != after.host &&
                             !contains(Strings{*value(&fact), value(both.near).value_or("")}, "none");
    if (is_unknown || is_identity || value(both.near) == value(both.far)) continue;
    Change& change =
        changes.emplace_back(Change{{after.host}, fact.name, value(both.near), value(both.far), fact.source});
    for (const Finding& finding : moved) {
      if (finding.caused_by.empty() && rules::bears_on(fact, finding.id)) add_once(change.findings, finding.id);
    }
  }
  return changes;
}

std::vector<Change> fold_changes(const std::vector<Change>& changes) {
  std::vector<Change> folded;
  std::map<std::tuple<std::string, std::optional<std::string>, std::optional<std::string>>, size_t> places;
  for (const Change& change : changes) {
    const auto [place, is_new] = places.try_emplace({change.what, change.before, change.after}, folded.size());
    if (is_new) folded.push_back({{}, change.what, change.before, change.after, change.source});
    append(folded[place->second].hosts, change.hosts);
    for (const std::string& id : change.findings) add_once(folded[place->second].findings, id);
  }
  return folded;
}

void sum_up(Comparison& comparison) {
  Findings& findings = comparison.report.findings;
  std::ranges::stable_sort(findings, std::greater{},
                           [](const Finding& one) { return std::pair(one.caused_by.empty(), one.severity); });
  std::ranges::stable_partition(comparison.changes, [](const Change& change) { return !change.findings.empty(); });
  const auto count = [](const Findings& those) {
    return counted(static_cast<size_t>(std::ranges::count(those, "", &Finding::caused_by)), "finding");
  };
  comparison.report.conclusion =
      comparison.changes.empty() && findings.empty() && comparison.cleared.empty()
          ? "nothing that bears on RDMA has changed."
          : fmt::format("{}; {} new, {} cleared.", counted(comparison.changes.size(), "change"), count(findings),
                        count(comparison.cleared));
}

// Its snapshots' paths by host. A damaged one is an error, since its node would seem to be gone.
std::map<std::string, std::string> index_of(const std::string& folder) {
  const Strings paths = open_folder(folder).snapshots;
  const Strings hosts = in_parallel(paths.size(), computing_threads(),
                                    [&](size_t index) { return read_snapshot(paths[index]).value_or(Node{}).host; });
  std::map<std::string, std::string> index;
  for (size_t at = 0; at < paths.size(); ++at) {
    if (!hosts[at].empty() && !index.emplace(hosts[at], paths[at]).second)
      throw Error("{} and {} are both of {}", index[hosts[at]], paths[at], hosts[at]);
  }
  return index;
}

}  // namespace

Comparison compare_nodes(const Node& before, const Node& after) {
  const Findings old = rules::diagnose(before).findings;
  const Report now = rules::diagnose(after);
  Comparison comparison{{.host = after.host, .findings = only_in(now.findings, old), .verdict = now.verdict},
                        only_in(old, now.findings)};
  Findings moved = comparison.report.findings;
  append(moved, comparison.cleared);
  comparison.changes = changes_between(before, after, moved);
  if (before.host != after.host) comparison.report.context = {"against " + before.host};
  for (Finding& finding : comparison.cleared) finding.hosts = {after.host};
  if (before.subject.scheduler != after.subject.scheduler || before.subject.kind != after.subject.kind)
    comparison.report.remarks.emplace_back(
        "The two were not taken alike (in a job, in a login, as root), which can change limits and settings.");
  sum_up(comparison);
  return comparison;
}

Comparison compare_folders(const std::string& before, const std::string& after, const Adjust& adjust) {
  const BySide<std::map<std::string, std::string>> paths{index_of(before), index_of(after)};
  Comparison all;
  Strings hosts;
  for (const Side side : k_sides) {
    Strings lone;
    for (const auto& [host, path] : paths[side]) {
      if (!paths[other_than(side)].contains(host))
        lone.push_back(host);
      else if (side == Side::near)
        hosts.push_back(host);
    }
    if (!lone.empty())
      all.report.remarks.push_back(
          fmt::format("Only in {}: {}.", side == Side::near ? before : after, fold_hosts(lone)));
  }
  if (hosts.empty()) throw Error("{} and {} have no node in common", before, after);
  const auto compare = [&](size_t index) {
    BySide<Node> nodes;
    for (const Side side : k_sides) adjust(nodes[side] = read_snapshot(paths[side].at(hosts[index])).value());
    Comparison one = compare_nodes(nodes.near, nodes.far);
    one.report.verdict = {};
    return one;
  };
  for (const Comparison& one : in_parallel(hosts.size(), computing_threads(), compare)) {
    append(all.report.findings, one.report.findings);
    append(all.cleared, one.cleared);
    append(all.changes, one.changes);
    for (const std::string& remark : one.report.remarks) add_once(all.report.remarks, remark);
  }
  all.report.context = {counted(hosts.size(), "node")};
  all.report.findings = fold_findings(all.report.findings);
  all.cleared = fold_findings(all.cleared);
  all.changes = fold_changes(all.changes);
  sum_up(all);
  return all;
}

}  // namespace ibdoctor::cluster
