#include "report/cluster.hpp"

#include <fmt/format.h>

#include "model/node_set.hpp"
#include "report/blocks.hpp"

namespace ibdoctor::report {
namespace {

// The screen is for an overview; JSON and HTML have everything.
constexpr size_t k_most_of_a_rule = 5;
constexpr size_t k_most_rows = 20;

std::string first_rows(std::vector<Strings> rows) {
  const size_t more = rows.size() - std::min(rows.size(), k_most_rows + 1);
  rows.resize(rows.size() - more);
  if (more > 0) rows.push_back({fmt::format("and {} more, in --format json or html", more)});
  return as_table(rows, "  ");
}

std::string kind_table(const std::vector<NodeGroup>& kinds) {
  std::vector<Strings> rows{{"KIND", "COUNT", "NODES"}};
  for (const NodeGroup& kind : kinds)
    rows.push_back({kind.value, std::to_string(kind.hosts.size()), fold_hosts(kind.hosts)});
  return first_rows(rows);
}

std::string difference_table(const std::vector<Difference>& differences) {
  std::vector<Strings> rows{{"DIFFERENCE", "MOST HAVE", "OTHERS", "ON"}};
  for (const Difference& difference : differences) {
    for (const NodeGroup& group : std::span(difference.groups).subspan(1))
      rows.push_back({difference.what, difference.groups.front().value, group.value, fold_hosts(group.hosts)});
  }
  return first_rows(rows);
}

std::string pair_table(const std::vector<PairResult>& pairs) {
  std::vector<Strings> rows{{"FROM", "TO", "RESULT"}};
  for (const PairResult& pair : pairs) {
    if (pair.state != PairState::works)
      rows.push_back(
          {pair.hosts.near, pair.hosts.far, name_of(pair.state) + (pair.why.empty() ? "" : ": " + pair.why)});
  }
  return "Pinged " + pair_summary(pairs) + ".\n" + (rows.size() > 1 ? first_rows(rows) : "");
}

// Findings whose words differ from node to node do not fold, and would fill the screen.
Report abridged(Report report) {
  std::map<std::string, size_t> shown;
  std::map<std::string, Strings> others;
  std::erase_if(report.findings, [&](const Finding& finding) {
    if (++shown[finding.id] <= k_most_of_a_rule || !finding.caused_by.empty()) return false;
    append(others[finding.id], finding.hosts);
    return true;
  });
  for (const auto& [id, hosts] : others)
    report.remarks.push_back(fmt::format("More {} is on {}; --format json or html shows it.", id, fold_hosts(hosts)));
  return report;
}

std::string change_lines(const std::vector<Change>& changes, const std::string& host) {
  std::string text;
  for (const Change& change : changes) {
    text +=
        printable(fmt::format("  {}: {} -> {}{}{}", change.what, change.before.value_or("absent"),
                              change.after.value_or("absent"), change.source.empty() ? "" : "  [" + change.source + "]",
                              change.hosts == Strings{host} ? "" : "  on " + fold_hosts(change.hosts))) +
        "\n";
  }
  return text;
}

}  // namespace

std::string pair_summary(const std::vector<PairResult>& pairs) {
  Strings counts;
  for (const auto& [state, word] : {std::pair(PairState::works, "good"),
                                    {PairState::slow, "slow"},
                                    {PairState::fails, "failed"},
                                    {PairState::not_tested, "not tested"}}) {
    if (const auto count = std::ranges::count(pairs, state, &PairResult::state))
      counts.push_back(fmt::format("{} {}", count, word));
  }
  const auto rates = map_to(filter(pairs, [](const PairResult& pair) { return pair.speed.has_value(); }),
                            [](const PairResult& pair) { return pair.speed->gbps; });
  return fmt::format("{} in {}: {}{}", counted(pairs.size(), "pair"),
                     counted(static_cast<size_t>(pairs.back().round), "round"), join(counts),
                     rates.empty() ? ""
                     : std::ranges::min(rates) == std::ranges::max(rates)
                         ? fmt::format("; {:.3g} Gb/s", rates.front())
                         : fmt::format("; {:.3g} to {:.3g} Gb/s", std::ranges::min(rates), std::ranges::max(rates)));
}

Strings exclusion_lines(const ClusterReport& cluster) {
  Strings lines{"sbatch --exclude=" + shell_word(fold_for_slurm(cluster.bad))};
  if (!cluster.to_drain.empty()) {
    lines.push_back(fmt::format("scontrol update NodeName={} State=DRAIN Reason=ibdoctor",
                                shell_word(fold_for_slurm(cluster.to_drain))));
  }
  return lines;
}

std::string as_text(const ClusterReport& cluster, Colour colour) {
  Report report = abridged(cluster.report);
  report.context.insert(report.context.begin(), counted(cluster.nodes.size(), "node"));
  for (const NodeGroup& group : cluster.not_checked)
    report.remarks.push_back(fmt::format("Not checked: {} ({}).", fold_hosts(group.hosts), group.value));
  Strings blocks = around(cluster.kinds.empty() ? "" : kind_table(cluster.kinds), report, colour);
  if (!cluster.differences.empty()) blocks.push_back(difference_table(cluster.differences));
  if (!cluster.pairs.empty()) blocks.push_back(pair_table(cluster.pairs));
  if (!cluster.bad.empty()) {
    const Strings lines = map_to(exclusion_lines(cluster), printable);
    blocks.push_back(fmt::format("Bad nodes: {}\n  {}\n", printable(fold_for_slurm(cluster.bad)), join(lines, "\n  ")));
  }
  return concluded(blocks, report, colour);
}

std::string as_text(const Comparison& comparison, Colour colour) {
  const Report report = abridged(comparison.report);
  const auto changes = [&](const std::string& heading, const auto& test) {
    const auto those = filter(comparison.changes, test);
    return those.empty() ? "" : painted(heading, "1", colour) + "\n" + change_lines(those, report.host);
  };
  Strings linked;
  for (const Change& change : comparison.changes) {
    if (!change.findings.empty()) add_once(linked, change.findings.front());
  }
  const auto block_of = [&](const std::string& id) {
    const bool is_new = contains(map_to(comparison.report.findings, &Finding::id), id);
    return changes(fmt::format("Changed as {} {}:", id, is_new ? "came" : "went"),
                   [&](const Change& change) { return !change.findings.empty() && change.findings.front() == id; });
  };
  Strings blocks = around(join(map_to(linked, block_of), "\n"), report, colour);
  for (const Finding& finding : comparison.cleared) {
    if (!finding.caused_by.empty()) continue;
    blocks.push_back(painted(fmt::format("cleared[{}]:", finding.id), "1;32", colour) + " " +
                     printable(finding.summary + (report.host.empty() ? "  on " + fold_hosts(finding.hosts) : "")) +
                     "\n");
  }
  blocks.push_back(changes(linked.empty() ? "Changed:" : "Also changed:",
                           [](const Change& change) { return change.findings.empty(); }));
  std::erase(blocks, "");
  return concluded(blocks, report, colour);
}

}  // namespace ibdoctor::report
