#include <set>

#include "model/node_set.hpp"
#include "report/cluster.hpp"
#include "report/html.hpp"
#include "report/page/parts.hpp"

namespace ibdoctor::report {
namespace {

constexpr size_t k_widest_matrix = 32;

Html group_section(std::string_view title, std::string heading, const std::vector<NodeGroup>& groups) {
  std::vector<Strings> rows{{std::move(heading), "Count", "Nodes"}};
  for (const NodeGroup& group : groups)
    rows.push_back({group.value, std::to_string(group.hosts.size()), fold_hosts(group.hosts)});
  return table_section(title, rows);
}

Html difference_section(const std::vector<Difference>& differences) {
  std::vector<Strings> rows{{"Kind", "What", "Value", "Count", "Nodes"}};
  for (const Difference& one : differences) {
    for (const NodeGroup& group : one.groups) {
      const bool is_first = &group == one.groups.data();
      rows.push_back({is_first ? one.kind : "", is_first ? one.what : "", group.value,
                      std::to_string(group.hosts.size()), fold_hosts(group.hosts)});
    }
  }
  return table_section("Differences", rows);
}

// A pair that works is the darker, the further it stays below the fastest.
Html heat_cell(std::string_view tag, const PairResult& pair, double fastest, const std::string& label) {
  const std::string figures =
      pair.speed ? fmt::format(", {:.3g} Gb/s, {:.3g} us", pair.speed->gbps, pair.speed->latency.median) : "";
  const Html shade = pair.state == PairState::works && pair.speed && fastest > 0
                         ? markup(R"x( style="--t: #111; --c: hsl(205 70% {}%)")x",
                                  static_cast<int>(50 + 40 * pair.speed->gbps / fastest))
                         : Html{};
  return markup(R"(<{0} class="{1}"{2} title="{3} to {4}: {1}{5}">{6}</{0}>)", tag, name_of(pair.state), shade,
                pair.hosts.near, pair.hosts.far, figures, label);
}

Html heat_map(const std::vector<PairResult>& pairs) {
  if (pairs.empty()) return {};
  double fastest = 0;
  std::map<std::pair<std::string, std::string>, const PairResult*> by_ends;
  std::set<std::string, decltype(&natural_less)> hosts(natural_less);
  for (const PairResult& pair : pairs) {
    if (pair.speed) fastest = std::max(fastest, pair.speed->gbps);
    by_ends[std::minmax(pair.hosts.near, pair.hosts.far)] = &pair;
    hosts.insert({pair.hosts.near, pair.hosts.far});
  }
  const Html heading = markup("<h2>Ping</h2><p>{}. Darker blue is slower.</p>", pair_summary(pairs));
  if (hosts.size() > k_widest_matrix) {
    const auto label = [](const PairResult& pair) { return pair.hosts.near + " - " + pair.hosts.far; };
    const auto tile = [&](const PairResult& pair) { return heat_cell("a", pair, fastest, label(pair)); };
    return markup("{}{}", heading, tiles(map_to(pairs, label), "pings", each(pairs, tile)));
  }
  const auto row_of = [&](const std::string& near) {
    return markup("<tr><th>{}</th>{}</tr>\n", near, each(hosts, [&](const std::string& far) {
                    const auto found = by_ends.find(std::minmax(near, far));
                    if (found == by_ends.end()) return Html{"<td></td>"};
                    const PairResult& pair = *found->second;
                    return heat_cell("td", pair, fastest, pair.speed ? fmt::format("{:.3g}", pair.speed->gbps) : "");
                  }));
  };
  return markup(
      R"({}<div class="scroll"><table id="pings" class="heat"><thead><tr><th></th>{}</tr></thead>{}</table></div>)",
      heading, each(hosts, [](const std::string& host) { return markup("<th>{}</th>", host); }), each(hosts, row_of));
}

std::string bad_nodes_summary(const ClusterReport& cluster) {
  const size_t bad = cluster.bad.size();
  const auto unchecked = std::ranges::count(cluster.nodes, NodeState::not_checked, &NodeRow::state);
  const std::string all = counted(cluster.nodes.size(), "node");
  return (bad > 0 ? fmt::format("{} of {} {} bad", bad, all, bad == 1 ? "is" : "are")
          : cluster.report.worst() > Severity::note
              ? fmt::format("No node stands out, but there are findings on all {}", all)
              : fmt::format("None of {} is known to be bad", all)) +
         (unchecked > 0 ? fmt::format("; {} not checked", unchecked) : "");
}

}  // namespace

std::string as_html(const ClusterReport& cluster) {
  const Report& report = cluster.report;
  PageHead head{{"ibdoctor", counted(cluster.nodes.size(), "node")},
                bad_nodes_summary(cluster),
                report.worst() > Severity::note,
                cluster.seen};
  append(head.heading, report.context);
  Html body = node_map("Nodes", cluster.nodes, report.findings,
                       {"Port", "Card", "Firmware", "Link", "State", "Rate", "Addresses"});
  if (!cluster.bad.empty())
    body += markup("<h2>Keeping jobs off the bad nodes</h2>{}", each(exclusion_lines(cluster), copyable));
  body += finding_section(report.findings);
  body += heat_map(cluster.pairs);
  body += difference_section(cluster.differences);
  body += group_section("Kinds of node", "Kind", cluster.kinds);
  body += group_section("Not checked", "Why", cluster.not_checked);
  return whole_page(head, report, body);
}

}  // namespace ibdoctor::report
