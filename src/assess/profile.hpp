#pragma once

#include <algorithm>
#include <map>

#include "assess/facts.hpp"
#include "model/cluster.hpp"

namespace ibdoctor::assess {

struct PortPlace {
  std::string name{};
  std::string fabric{};  // "InfiniBand", "Ethernet 192.0.2.0/24" or "down"
  bool is_main = false;  // on the node's best fabric
  std::string subnet{};
  std::optional<int> sm_lid{};
  Strings addresses{};
  std::string card{};
  std::string firmware{};
  std::string network{};
  PortState state{};
  std::optional<double> gbps{};
  std::optional<int> lanes{};
};

// What is kept of a node to judge it among thousands.
struct Profile {
  std::string host{};
  Findings findings{};
  Transport transport{};
  std::string network{};  // of its best ports; empty if it has none that works
  Strings cards{};        // the main adapters' models, sorted
  bool has_gpu = false;
  bool has_subnet_per_rail = false;
  std::uint64_t memory = 0;
  std::vector<PortPlace> ports{};
  std::optional<double> time{};
  Facts traits{};
  // The id of each warning and error, with the topics that its rule depends on.
  std::vector<std::pair<std::string_view, Topics>> alarms{};
};

// Without its findings and alarms.
Profile profile_of(const Assessment& node);

using Profiles = std::vector<const Profile*>;

// The nodes of a kind on which one fact has the same value.
struct ValueGroup {
  const Fact* fact = nullptr;  // null where it is absent
  Profiles nodes{};
  size_t unlisted = 0;  // further nodes, which were only counted

  size_t size() const { return nodes.size() + unlisted; }
  std::string value() const { return fact != nullptr ? fact->value : "absent"; }
};

// A fact on which the nodes of a kind disagree.
struct Disagreement {
  std::vector<ValueGroup> groups{};  // the largest first
  bool has_clear_majority = false;

  const Fact& fact() const { return *(groups[0].fact != nullptr ? groups[0] : groups[1]).fact; }
};

// Nodes that were built alike.
struct Kind {
  std::string title{};
  Profiles nodes{};
  std::vector<Disagreement> disagreements{};
};

inline Strings hosts_of(const Profiles& nodes) {
  return map_to(nodes, [](const Profile* node) { return node->host; });
}

// The nodes, grouped by what `key_of` gives for each. Larger groups come first, and equal ones in the order of their
// keys.
template <typename KeyOf>
auto group_by(const Profiles& nodes, KeyOf key_of) {
  using Key = std::invoke_result_t<KeyOf, const Profile&>;
  std::map<Key, Profiles> by_key;
  for (const Profile* node : nodes) by_key[key_of(*node)].push_back(node);
  std::vector<std::pair<Key, Profiles>> groups(by_key.begin(), by_key.end());
  std::ranges::stable_sort(groups, std::greater{}, [](const auto& group) { return group.second.size(); });
  return groups;
}

// With less than two thirds on one side, nobody is the odd one out.
inline bool is_clear_majority(size_t usual, size_t all) {
  return 3 * usual >= 2 * all;
}

}  // namespace ibdoctor::assess
