#include "judge/compare.hpp"

#include <set>

#include <fmt/format.h>

#include "assess/facts.hpp"
#include "judge/check.hpp"

namespace ibdoctor::judge {
namespace {

using assess::Fact;
using assess::Topic;

Findings only_in(const Findings& findings, const Findings& others) {
  return filter(findings, [&](const Finding& one) {
    return std::ranges::none_of(
        others, [&](const Finding& other) { return other.id == one.id && other.severity == one.severity; });
  });
}

std::vector<Change> changes_between(const Node& before, const Node& after, const Findings& moved) {
  const BySide<assess::Facts> facts{details_of(Assessment(before)), details_of(Assessment(after))};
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
    const bool is_identity = fact.topic == Topic::address && before.host.name != after.host.name &&
                             !contains(Strings{*value(&fact), value(both.near).value_or("")}, "none");
    if (is_unknown || is_identity || value(both.near) == value(both.far)) continue;
    Change& change =
        changes.emplace_back(Change{{after.host.name}, fact.name, value(both.near), value(both.far), fact.source});
    for (const Finding& finding : moved) {
      if (finding.caused_by.empty() && bears_on(fact, rule_of(finding).depends_on))
        add_once(change.findings, finding.id);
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
  put_in_order(findings);
  std::ranges::stable_partition(comparison.changes, [](const Change& change) { return !change.findings.empty(); });
  const auto count = [](const Findings& those) {
    return counted(static_cast<size_t>(std::ranges::count(those, "", &Finding::caused_by)), "finding");
  };
  const bool is_same = comparison.changes.empty() && findings.empty() && comparison.cleared.empty();
  const bool is_whole = comparison.not_compared.empty();
  comparison.report.conclusion =
      is_same && is_whole
          ? "nothing that bears on RDMA has changed."
          : fmt::format(
                "{}; {} new, {} cleared{}.", counted(comparison.changes.size(), "change"), count(findings),
                count(comparison.cleared),
                is_whole ? "" : fmt::format("; {} not compared", counted(comparison.not_compared.size(), "node")));
}

}  // namespace

Comparison compare_nodes(const Node& before, const Node& after) {
  const Findings old = check(before).findings;
  Node since = after;
  if (after.host.watched_seconds == 0) note_rises_since(before.host, since.host);
  const Report now = check(since);
  Comparison comparison{{.host = after.host.name, .findings = only_in(now.findings, old), .verdict = now.verdict},
                        only_in(old, now.findings)};
  // A total has not been cleared when its counter is found to rise.
  std::erase_if(comparison.cleared, [&](const Finding& one) {
    return rule_of(one).check_growth != nullptr && contains(map_to(now.findings, &Finding::id), one.id);
  });
  if (before.host.adapters && !after.host.adapters) {
    // A fault that can no longer be seen has not been cleared.
    comparison.cleared.clear();
    comparison.not_compared = {after.host.name};
    comparison.is_blind = true;
    comparison.report.remarks.push_back(
        fmt::format("The adapters of {} could not be listed the second time.", after.host.name));
  }
  Findings moved = comparison.report.findings;
  append(moved, comparison.cleared);
  comparison.changes = changes_between(before, after, moved);
  if (before.host.name != after.host.name) comparison.report.context = {"against " + before.host.name};
  for (Finding& finding : comparison.cleared) finding.hosts = {after.host.name};
  if (before.job.subject.scheduler != after.job.subject.scheduler || before.job.subject.kind != after.job.subject.kind)
    comparison.report.remarks.emplace_back(
        "The two were not taken alike (in a job, in a login, as root), which can change limits and settings.");
  sum_up(comparison);
  return comparison;
}

Comparison compare_findings(const std::string& host, const Findings& before, const Findings& after) {
  return {.report = {.findings = only_in(after, before)}, .cleared = only_in(before, after), .not_compared = {host}};
}

Comparison combine(const std::vector<Comparison>& nodes, Strings remarks, const Strings& ignored) {
  Comparison all{.report = {.context = {counted(nodes.size(), "node")}, .remarks = std::move(remarks)}};
  std::set<std::string> own_remarks;
  for (const Comparison& one : nodes) {
    append(all.report.findings, one.report.findings);
    append(all.cleared, one.cleared);
    append(all.changes, one.changes);
    append(all.not_compared, one.not_compared);
    own_remarks.insert(one.report.remarks.begin(), one.report.remarks.end());
  }
  append(all.report.remarks, {own_remarks.begin(), own_remarks.end()});
  all.is_blind = all.not_compared.size() == nodes.size();
  all.report.findings = fold_by_host(all.report.findings);
  drop_ignored(all.report, ignored);
  std::erase_if(all.cleared, [&](const Finding& finding) { return contains(ignored, finding.id); });
  all.cleared = fold_by_host(all.cleared);
  all.changes = fold_changes(all.changes);
  sum_up(all);
  return all;
}

}  // namespace ibdoctor::judge
