#include <map>
#include <span>

#include <fmt/format.h>

#include "advice/cables.hpp"
#include "advice/nodes.hpp"
#include "advice/software.hpp"
#include "assess/cabling.hpp"
#include "assess/kinds.hpp"
#include "model/node_set.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::node_differs {
namespace {

constexpr std::string_view k_id = "node-differs";

constexpr std::string_view k_page = R"(
`cluster` compares each node with the others of its kind: the firmware of each board id, the driver, the kernel, the
versions of libraries and packages, the rate, MTU, best GID index and flow control of its ports, its limits and settings, and its number
of adapters and active ports.

Where at least two thirds agree, the others get a warning. A more even split, as during an upgrade, is a note. Having
more than the rest (a faster link, an extra card or package) is listed under the differences but is no finding, and
neither is a difference that another finding already explains.

`check` on one node gives a warning for firmware that the site file does not list for that board.

`fabric` gives a note for an adapter of another model than hosts of a like name have, and for one without a host's name.
)";

using assess::Profile;
using assess::Profiles;
using assess::ValueGroup;

// The node's warnings and errors that may come from the fact.
std::vector<std::string_view> alarms_about(const assess::Fact& fact, const Profile& node) {
  std::vector<std::string_view> ids;
  for (const auto& [id, topics] : node.alarms) {
    if (bears_on(fact, topics)) ids.push_back(id);
  }
  return ids;
}

bool has_more(const ValueGroup& group, const ValueGroup& usual) {
  if (group.fact == nullptr) return false;
  if (usual.fact == nullptr) return group.fact->topic != Topic::setting;
  return group.fact->amount > usual.fact->amount;
}

// What sets one node apart. Nodes with the same oddities share a finding.
struct Oddity {
  std::string name;
  std::string text;
  Topic topic;

  auto operator<=>(const Oddity&) const = default;
};

Finding odd_nodes(const std::vector<Oddity>& oddities, const Profiles& nodes) {
  const Oddity& first = oddities.front();
  Finding finding{
      .severity = Severity::warning,
      .hosts = hosts_of(nodes),
      .summary = fmt::format("{} unlike the rest of {} kind in {}", nodes.size() == 1 ? "a node is" : "nodes are",
                             nodes.size() == 1 ? "its" : "their", in_words(map_to(oddities, &Oddity::name))),
      .effect = "a job that includes such a node may be slower than others, or fail",
      .fix = advice::bring_in_line(first.topic, k_id)};
  for (const Oddity& oddity : oddities) finding.evidence.push_back({oddity.name + ": " + oddity.text});
  return finding;
}

Findings check_kind(const assess::Kind& kind) {
  std::map<const Profile*, std::vector<Oddity>> oddities;
  Finding split{.severity = Severity::note, .effect = "jobs behave differently, depending on the nodes that they get"};
  Strings split_names;
  for (const assess::Disagreement& disagreement : kind.disagreements) {
    const ValueGroup& usual = disagreement.groups.front();
    const assess::Fact& fact = disagreement.fact();
    const auto usual_alarms = alarms_about(fact, *usual.nodes.front());
    for (const ValueGroup& group : std::span(disagreement.groups).subspan(1)) {
      const Profiles odd =
          filter(group.nodes, [&](const Profile* node) { return alarms_about(fact, *node) == usual_alarms; });
      if (has_more(group, usual) || odd.empty()) continue;
      if (!disagreement.has_clear_majority) {
        const auto described = [](const ValueGroup& one) {
          return one.value() + " on " + fold_hosts(hosts_of(one.nodes));
        };
        split.evidence.push_back({fact.name + ": " + in_words(map_to(disagreement.groups, described))});
        split_names.push_back(fact.name);
        break;
      }
      const std::string text = fmt::format("{}, against {} on {} nodes", group.value(), usual.value(), usual.size());
      for (const Profile* node : odd) oddities[node].push_back({fact.name, text, fact.topic});
    }
  }

  Findings findings;
  const Profiles odd = map_to(oddities, [](const auto& entry) { return entry.first; });
  for (const auto& [shared, nodes] : group_by(odd, [&](const Profile& node) { return oddities[&node]; }))
    findings.push_back(odd_nodes(shared, nodes));
  split.hosts = hosts_of(kind.nodes);
  split.summary = "nodes of one kind disagree on " + in_words(split_names);
  if (!split_names.empty()) findings.push_back(split);
  return findings;
}

Findings check(const Assessment& node) {
  Findings findings;
  for (const auto& [board, approved] : node.site.firmware) {
    Finding finding{.severity = Severity::warning,
                    .effect = "the card may behave unlike those of other nodes",
                    .fix = advice::install_firmware(approved)};
    Strings names;
    for (const Adapter& adapter : or_none(node.host.adapters)) {
      if (adapter.board_id != board || adapter.firmware.empty() || contains(approved, adapter.firmware)) continue;
      names.push_back(adapter.name);
      finding.evidence.push_back(
          {fmt::format("{} has {}", adapter.name, adapter.firmware), adapter.source + "/fw_ver"});
    }
    finding.summary = fmt::format("the firmware of {} is not approved", in_words(names));
    finding.evidence.push_back({fmt::format("{} should have {}", board, as_choice(approved)), node.site.source});
    if (!names.empty()) findings.push_back(finding);
  }
  return findings;
}

Findings check_cluster(const assess::Cluster& cluster) {
  Findings findings;
  for (const assess::Kind& kind : cluster.kinds) append(findings, check_kind(kind));
  return findings;
}

Findings check_fabric(const assess::Cabling& cabling) {
  std::map<std::pair<std::string, std::string>, std::vector<Jack>> alike;
  Finding unnamed{.severity = Severity::note,
                  .effect = "findings and topology.conf cannot name their hosts",
                  .fix = advice::name_adapters()};
  size_t named = 0;
  for (const assess::Cable& cable : cabling.cables) {
    const assess::Place& place = cabling.places[cable.lower.device];
    if (cabling.subnet.devices[cable.lower.device].type != DeviceType::adapter || place.is_built_in) continue;
    if (place.host.empty()) {
      unnamed.evidence.push_back({cabling.cable_text(cable.lower)});
      cabling.add_cable(cable.lower, unnamed);
    } else {
      ++named;
      if (cabling.subnet.devices[cable.lower.device].model != 0)
        alike[{place.stem, place.label}].push_back(cable.lower);
    }
  }
  Findings findings;
  const auto model_at = [&](Jack jack) { return cabling.subnet.devices[jack.device].model; };
  for (const auto& [kind, jacks] : alike) {
    const auto [usual, count] = assess::commonest(map_to(jacks, model_at));
    if (count == jacks.size() || count < 3 || 4 * count < 3 * jacks.size()) continue;
    Finding& finding = findings.emplace_back(
        Finding{.severity = Severity::note, .effect = "none, if the card was replaced on purpose"});
    for (const Jack jack : filter(jacks, [&, &model = usual](Jack one) { return model_at(one) != model; })) {
      finding.evidence.push_back({fmt::format("{}: device {:#x}, against {:#x} on {} hosts", cabling.cable_text(jack),
                                              model_at(jack), usual, count)});
      cabling.add_cable(jack, finding);
    }
    finding.summary = fmt::format("{} has another model of adapter than the hosts like it", fold_hosts(finding.hosts));
  }
  unnamed.summary = fmt::format("{} without a host's name", counted(unnamed.cables.size(), "adapter"));
  if (!unnamed.cables.empty() && unnamed.cables.size() < named) findings.push_back(unnamed);
  return findings;
}

}  // namespace

extern const Rule k_rule{
    .id = k_id,
    .title = "A node is unlike the others of its kind",
    .page = k_page,
    .scope = Scope::node,
    .layer = Layer::upkeep,
    .depends_on = {Topic::firmware},
    .check = check,
    .check_cluster = check_cluster,
    .check_fabric = check_fabric,
};

}  // namespace ibdoctor::rules::node_differs
