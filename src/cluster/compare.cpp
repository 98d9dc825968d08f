#include "cluster/compare.hpp"

#include <filesystem>

#include "cluster/folder.hpp"
#include "judge/check.hpp"
#include "judge/compare.hpp"
#include "judge/silences.hpp"
#include "model/node_set.hpp"
#include "model/snapshot.hpp"
#include "util/error.hpp"
#include "util/parallel.hpp"

namespace ibdoctor::cluster {
namespace {

// What a folder holds of one node: a snapshot that opens, or else the reason why it has none.
struct Saved {
  std::string path{};
  Silence silence{};
  const Packed* answer = nullptr;  // in the place of a file, from a live node
  bool is_model = false;           // it is of another node, and stands for this one

  bool has_facts() const { return !path.empty() || answer != nullptr; }
};

struct SavedNodes {
  std::map<std::string, Saved> by_host{};
  Strings remarks{};
};

SavedNodes index_of(const std::string& folder) {
  Folder files = open_folder(folder);
  const auto opened = in_parallel(files.snapshots.size(), computing_threads(), [&](size_t index) -> Saved {
    const std::string& path = files.snapshots[index];
    try {
      const auto node = read_snapshot(path);
      return node ? Saved{path, {node->host.name}} : Saved{};
    } catch (const Error& error) {
      return {"", {host_of_file(path), NodeState::not_checked, error.what()}};
    }
  });
  std::map<std::string, int> uses;
  for (const Saved& saved : opened) uses[saved.silence.host] += saved.path.empty() ? 0 : 1;
  SavedNodes nodes;
  for (size_t index = 0; index < opened.size(); ++index) {
    const std::string& host = opened[index].silence.host;
    const bool is_shared = uses[host] > 1;
    if (is_shared) add_once(nodes.remarks, k_remark_on_shared_names);
    if (host.empty()) {
      files.strays.push_back(files.snapshots[index]);
    } else {
      nodes.by_host[is_shared ? host_of_file(files.snapshots[index]) : host] = opened[index];
    }
  }
  for (const Silence& silence : files.silences) nodes.by_host[silence.host] = {"", silence};
  append(nodes.remarks, remarks_on_strays(folder, files.strays));
  return nodes;
}

Node node_in(const Saved& saved, const std::string& host, const Adjust& adjust) {
  Node node = saved.answer != nullptr ? from_snapshot(text_of(*saved.answer), "its answer")
                                      : read_snapshot(saved.path).value_or(Node{});
  if (!saved.is_model) node.host.name = host;
  adjust(node);
  return node;
}

Findings faults_of(const Saved* saved) {
  return saved != nullptr && !saved->has_facts() ? judge::findings_of({saved->silence}) : Findings{};
}

// Either side may be null, where its folder lacks the node.
Comparison compare_saved(const std::string& host, const Saved* before, const Saved* after, const Adjust& adjust) {
  const auto has_facts = [](const Saved* saved) { return saved != nullptr && saved->has_facts(); };
  if (has_facts(before) && has_facts(after))
    return judge::compare_nodes(node_in(*before, host, adjust), node_in(*after, host, adjust));
  const Findings old = faults_of(before);
  // A node that is back in service must not pass for healthy just because its old fault has gone.
  if (has_facts(after) && !old.empty())
    return judge::compare_findings(host, old, judge::check(node_in(*after, host, adjust)).findings);
  Comparison comparison = judge::compare_findings(host, old, faults_of(after));
  comparison.cleared.clear();  // without new facts, no fault is known to have gone
  return comparison;
}

// Names the nodes of a folder that cannot be compared, and says why.
Strings remarks_on_gaps(const std::string& folder, const SavedNodes& own, const SavedNodes& other) {
  Strings lone;
  std::vector<Silence> silences;
  for (const auto& [host, saved] : own.by_host) {
    if (!other.by_host.contains(host)) lone.push_back(host);
    if (!saved.has_facts()) silences.push_back(saved.silence);
  }
  Strings remarks = judge::remarks_on(silences, "No facts in " + folder);
  if (!lone.empty()) remarks.push_back(fmt::format("Only in {}: {}.", folder, fold_hosts(lone)));
  return remarks;
}

Comparison compare_all(const BySide<SavedNodes>& nodes, const std::string& before, const std::string& after,
                       const Adjust& adjust, const Strings& ignored) {
  std::map<std::string, BySide<const Saved*>> by_host;
  Strings remarks;
  for (const Side side : k_sides) {
    for (const auto& [host, saved] : nodes[side].by_host) by_host[host][side] = &saved;
    for (const std::string& remark : nodes[side].remarks) add_once(remarks, remark);
    append(remarks, remarks_on_gaps(side == Side::near ? before : after, nodes[side], nodes[other_than(side)]));
  }
  if (by_host.size() == nodes.near.by_host.size() + nodes.far.by_host.size())
    throw Error("{} and {} have no node in common", before, after);
  const Strings hosts = map_to(by_host, [](const auto& entry) { return entry.first; });
  const auto compare = [&](size_t index) {
    const BySide<const Saved*>& both = by_host.at(hosts[index]);
    return compare_saved(hosts[index], both.near, both.far, adjust);
  };
  return judge::combine(in_parallel(hosts.size(), computing_threads(), compare), remarks, ignored);
}

bool is_folder(const std::string& path) {
  std::error_code absent;
  return std::filesystem::is_directory(path, absent);
}

}  // namespace

Comparison compare_folders(const std::string& before, const std::string& after, const Adjust& adjust,
                           const Strings& ignored) {
  return compare_all({index_of(before), index_of(after)}, before, after, adjust, ignored);
}

Comparison compare_with_live(const std::string& baseline, const Gathered& live, const Adjust& adjust,
                             const Strings& ignored) {
  BySide<SavedNodes> nodes;
  for (const Silence& silence : live.silences) nodes.far.by_host[silence.host] = {"", silence};
  for (const auto& [host, answer] : live.answers) try {
      from_snapshot(text_of(answer), "its answer");
      nodes.far.by_host[host] = {.answer = &answer};
    } catch (const Error& error) {
      nodes.far.by_host[host] = {"", {host, NodeState::not_checked, error.what()}};
    }
  if (is_folder(baseline)) {
    nodes.near = index_of(baseline);
    std::erase_if(nodes.near.by_host, [&](const auto& entry) { return !nodes.far.by_host.contains(entry.first); });
  } else {
    for (const auto& [host, saved] : nodes.far.by_host) nodes.near.by_host[host] = {.path = baseline, .is_model = true};
  }
  return compare_all(nodes, baseline, "the live cluster", adjust, ignored);
}

std::optional<Node> any_node_of(const std::string& baseline) {
  if (!is_folder(baseline)) return from_snapshot(sys::read_named_file(baseline, k_largest_snapshot), baseline);
  for (const std::string& path : open_folder(baseline).snapshots) try {
      if (auto node = read_snapshot(path)) return node;
    } catch (const Error&) {
      continue;  // the comparison names it
    }
  return std::nullopt;
}

}  // namespace ibdoctor::cluster
