#include "report/fabric.hpp"

#include <set>

#include <fmt/format.h>

#include "model/node_set.hpp"
#include "report/blocks.hpp"

namespace ibdoctor::report {
namespace {

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-' || letter == '_' || letter == '.';
}

// Slurm takes at most 64 characters, and reads a name as a list of hosts.
std::string name_for_slurm(const SwitchRow& row, std::set<std::string>& taken) {
  constexpr size_t k_longest = 40;
  std::string name = row.name.substr(0, k_longest);
  std::ranges::replace_if(name, std::not_fn(is_name_letter), '_');
  if (name.empty() || name.starts_with('-') || row.name.size() > k_longest || taken.contains(name))
    name = "S" + name + "-" + row.guid;
  while (!taken.insert(name).second) name += "_";
  return name;
}

}  // namespace

std::string level_title(int level, int top) {
  if (top == 1) return "switches";
  return level <= 3 && top <= 3 ? std::array{"leaves", "spines", "cores"}.at(static_cast<size_t>(level - 1))
                                : fmt::format("level {}", level);
}

std::string as_text(const FabricReport& fabric, Colour colour) {
  constexpr size_t k_most_in_full = 20;
  constexpr size_t k_most_evidence = 8;
  std::map<int, size_t> levels;
  for (const SwitchRow& row : fabric.switches) ++levels[row.level];
  std::vector<Strings> rows;
  for (const auto& [level, count] : fabric.is_whole ? levels : std::map<int, size_t>{})
    rows.push_back({level_title(level, levels.rbegin()->first), std::to_string(count)});
  if (!fabric.managers.empty()) rows.push_back({"managers", in_words(fabric.managers)});
  Report report = fabric.report;
  std::string more;
  for (size_t index = k_most_in_full; index < report.findings.size(); ++index)
    more += headline(report.findings[index], colour);
  report.findings.resize(std::min(report.findings.size(), k_most_in_full));
  for (Finding& finding : report.findings) {
    if (const size_t count = finding.evidence.size(); count > k_most_evidence) {
      finding.evidence.resize(k_most_evidence);
      finding.evidence.back() = {fmt::format("and {} more, which --format json lists", count - k_most_evidence + 1)};
    }
  }
  Strings blocks = around(as_table(rows, "  "), report, colour);
  if (!more.empty()) blocks.push_back(more + "--format json and --format html show these in full.\n");
  return concluded(blocks, report, colour);
}

std::string as_topology(const FabricReport& fabric) {
  std::string text = fmt::format("# From ibdoctor fabric: {}.\n", join(fabric.report.context));
  std::set<std::string> taken;
  std::set<std::string> placed;
  std::map<size_t, std::pair<std::string, int>> listed;  // each switch's name and level
  std::map<size_t, std::set<std::string>> hosts_below;
  size_t unnamed = 0;
  for (const SwitchRow& row : fabric.switches) {
    const Strings hosts = filter(row.hosts, [&](const std::string& host) {
      return std::ranges::all_of(host, is_name_letter) && placed.insert(host).second;
    });
    unnamed += row.unnamed_adapters;
    std::set<std::string> below(hosts.begin(), hosts.end());
    Strings children;
    for (const auto& [device, count] : row.cables) {
      if (!listed.contains(device) || listed[device].second >= row.level) continue;
      children.push_back(listed[device].first);
      below.insert(hosts_below[device].begin(), hosts_below[device].end());
    }
    if (below.empty()) continue;
    const std::string name = name_for_slurm(row, taken);
    // A switch has either nodes or switches, so the hosts at a spine get a leaf that is made up.
    if (!hosts.empty()) {
      const std::string leaf =
          children.empty() ? name
                           : children.emplace_back(name_for_slurm({.name = name + "-hosts", .guid = row.guid}, taken));
      text += fmt::format("SwitchName={} Nodes={}\n", leaf, fold_for_slurm(hosts));
    }
    if (!children.empty()) text += fmt::format("SwitchName={} Switches={}\n", name, fold_for_slurm(children));
    listed[row.device] = {name, row.level};
    hosts_below[row.device] = std::move(below);
  }
  // Slurm lets a job span only nodes that are below one switch.
  if (!listed.empty() &&
      std::ranges::none_of(hosts_below, [&](const auto& one) { return one.second.size() == placed.size(); })) {
    const Strings tops = map_to(listed, [](const auto& one) { return one.second.first; });
    text += fmt::format("# No switch is above all hosts, so this one is made up.\nSwitchName={} Switches={}\n",
                        name_for_slurm({.name = "top"}, taken), fold_for_slurm(tops));
  }
  if (unnamed > 0)
    text += fmt::format("# Left out: {} without a host's name; --node-name-map gives names.\n",
                        counted(unnamed, "adapter"));
  return text;
}

}  // namespace ibdoctor::report
