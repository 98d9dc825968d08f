#include "cluster/survey.hpp"

#include "cluster/folder.hpp"
#include "cluster/pairs.hpp"
#include "judge/ping.hpp"
#include "model/node_set.hpp"
#include "model/redact.hpp"
#include "model/snapshot.hpp"
#include "util/error.hpp"
#include "util/parallel.hpp"

namespace ibdoctor::cluster {
namespace {

using judge::ClusterSurvey;
using Surveyed = std::variant<std::monostate, assess::Profile, Silence>;

Surveyed survey_node(const std::string& host, const std::function<std::optional<Node>()>& read, const Adjust& adjust) {
  std::optional<Node> node;
  try {
    node = read();
  } catch (const Error& error) {
    // Facts that this program cannot open say nothing against the node.
    return Silence{host, NodeState::not_checked, error.what()};
  }
  if (!node) return {};
  if (!node->host.adapters) return Silence{node->host.name, NodeState::not_checked, "its adapters could not be listed"};
  adjust(*node);
  return judge::profile_of(*node);
}

void rename(assess::Profile& profile, const std::string& host) {
  profile.host = host;
  for (Finding& finding : profile.findings) finding.hosts = {host};
}

void add_to(ClusterSurvey& survey, Surveyed& node) {
  if (auto* profile = std::get_if<assess::Profile>(&node)) survey.profiles.push_back(std::move(*profile));
  if (const auto* silence = std::get_if<Silence>(&node)) survey.silences.push_back(*silence);
}

void put_in_order(ClusterSurvey& survey) {
  std::ranges::stable_sort(survey.profiles, natural_less, &assess::Profile::host);
  // A node whose adapters could not be listed is saved both as a snapshot and as not checked.
  std::set<std::pair<std::string, NodeState>> seen;
  std::erase_if(survey.silences, [&](const Silence& one) { return !seen.emplace(one.host, one.state).second; });
}

// Judges the saved pings anew, with the nodes' snapshots.
void add_saved_pings(const std::string& path, const std::map<std::string, std::string>& snapshots, const Adjust& adjust,
                     ClusterSurvey& survey) {
  constexpr size_t k_largest_pings = size_t{1} << 30U;
  const std::string text = sys::read_named_file(path, k_largest_pings);
  const auto lines = filter(lines_of(text), [](std::string_view line) { return !trim(line).empty(); });
  const auto judged = in_parallel(lines.size(), computing_threads(), [&](size_t index) -> std::optional<PairResult> {
    try {
      const SavedPing saved = saved_ping_in(lines[index]);
      BySide<Node> nodes;
      for (const Side side : k_sides) {
        if (!snapshots.contains(saved.hosts[side])) return std::nullopt;
        adjust(nodes[side] = read_snapshot(snapshots.at(saved.hosts[side])).value_or(Node{}));
      }
      return judge::judge_pair(restored(saved, std::move(nodes)), saved.round);
    } catch (const Error&) {
      return std::nullopt;
    }
  });
  for (const auto& pair : judged) {
    if (pair) survey.pairs.push_back(*pair);
  }
  mark_slow(survey.pairs);
  if (const size_t skipped = lines.size() - survey.pairs.size(); skipped > 0)
    survey.remarks.push_back(
        fmt::format("Skipped {} of {}: damaged, of a newer schema, or of a node without a snapshot.",
                    counted(skipped, "line"), path));
}

}  // namespace

ClusterSurvey survey_answers(const Gathered& gathered, const Saver& saver, const Adjust& adjust) {
  const Strings hosts = map_to(gathered.answers, [](const auto& entry) { return entry.first; });
  std::set<std::string> names;
  for (const std::string& host : hosts) names.insert(short_host(host));
  for (const Silence& silence : gathered.silences) names.insert(short_host(silence.host));
  auto nodes = in_parallel(hosts.size(), computing_threads(), [&](size_t index) {
    const std::string& host = hosts[index];
    std::string own_name;
    const auto read = [&] {
      Node node = from_snapshot(text_of(gathered.answers.at(host)), "its answer");
      own_name = std::exchange(node.host.name, host);
      return node;
    };
    return survey_node(host, read, [&](Node& node) {
      saver.save(node, own_name, names);
      adjust(node);
    });
  });
  ClusterSurvey survey{.silences = gathered.silences};
  for (Surveyed& node : nodes) add_to(survey, node);
  for (const Silence& silence : survey.silences) saver.save(silence);
  put_in_order(survey);
  return survey;
}

ClusterSurvey survey_folder(const std::string& folder, const Adjust& adjust) {
  Folder files = open_folder(folder);
  auto nodes = in_parallel(files.snapshots.size(), computing_threads(), [&](size_t index) {
    const std::string& path = files.snapshots[index];
    return survey_node(host_of_file(path), [&] { return read_snapshot(path); }, adjust);
  });
  std::map<std::string, int> uses;
  for (const Surveyed& node : nodes) {
    if (const auto* profile = std::get_if<assess::Profile>(&node)) ++uses[profile->host];
  }
  ClusterSurvey survey{.silences = files.silences};
  std::map<std::string, std::string> snapshots;  // by host
  survey.profiles.reserve(nodes.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    auto* profile = std::get_if<assess::Profile>(&nodes[index]);
    if (profile != nullptr && uses[profile->host] > 1) {
      add_once(survey.remarks, k_remark_on_shared_names);
      rename(*profile, host_of_file(files.snapshots[index]));
    }
    if (profile != nullptr && !files.pings.empty()) snapshots[profile->host] = files.snapshots[index];
    if (std::holds_alternative<std::monostate>(nodes[index])) files.strays.push_back(files.snapshots[index]);
    add_to(survey, nodes[index]);
  }
  if (!files.pings.empty()) add_saved_pings(files.pings, snapshots, adjust, survey);
  append(survey.remarks, remarks_on_strays(folder, files.strays));
  if (survey.profiles.empty() && survey.silences.empty())
    throw Error("{} holds no snapshot, only other files such as {}", folder, base_name(files.strays.back()));
  put_in_order(survey);
  return survey;
}

std::vector<Node> nodes_in_folder(const std::string& folder, const Strings& hosts, const std::string& redact_key,
                                  size_t most, Strings& remarks) {
  const Folder files = open_folder(folder);
  const std::set<std::string> wanted(hosts.begin(), hosts.end());
  std::map<std::string, std::string> names;  // the log's, by those that a snapshot may have
  for (const std::string& host : hosts) names[redacted_host(host, redact_key)] = host;
  for (const std::string& host : hosts) names[host] = host;
  const auto is_wanted = [&](const std::string& host) { return names.contains(short_host(host)); };
  std::vector<Node> named;
  std::vector<Node> others;
  // A file's name need not be its host's, but where it is, the others need not be opened.
  const Strings by_name =
      filter(files.snapshots, [&](const std::string& path) { return is_wanted(host_of_file(path)); });
  for (const std::string& path : !wanted.empty() && by_name.size() == wanted.size() ? by_name : files.snapshots) try {
      auto node = read_snapshot(path);
      if (node && (is_wanted(node->host.name) || others.size() <= most))
        (is_wanted(node->host.name) ? named : others).push_back(std::move(*node));
    } catch (const Error& error) {
      remarks.push_back(fmt::format("{}.", error.what()));
    }
  std::set<std::string> lacking = wanted;
  for (Node& node : named) lacking.erase(node.host.name = names.at(short_host(node.host.name)));
  if (!lacking.empty())
    remarks.push_back(fmt::format("{} has no snapshot of {}.", folder, fold_hosts({lacking.begin(), lacking.end()})));
  if (!wanted.empty()) return named;
  if (others.size() <= most) return others;
  remarks.push_back(
      fmt::format("The log names no host, and {} holds over {} nodes, so their facts were not used.", folder, most));
  return {};
}

}  // namespace ibdoctor::cluster
