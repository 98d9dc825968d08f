#pragma once

#include "model/cluster.hpp"
#include "rules/cluster/facts.hpp"

namespace ibdoctor::rules {

struct PortPlace {
  std::string name{};
  std::string fabric{};  // "InfiniBand", "Ethernet 192.0.2.0/24" or "down"
  bool is_main = false;  // on the node's best fabric
  std::string subnet{};
  std::optional<int> sm_lid{};
  Strings addresses{};
};

// What is kept of a node to judge it among thousands.
struct Profile {
  std::string host{};
  Findings findings{};
  Transport transport{};
  std::string network{};  // of its best ports; empty if it has none that works
  Strings cards{};        // the main adapters' models, sorted
  bool has_gpu = false;
  std::uint64_t memory = 0;
  std::vector<PortPlace> ports{};
  Facts traits{};
};

Profile profile_of(const Node& node);

using Profiles = std::vector<const Profile*>;

// Nodes that were built alike.
struct Kind {
  std::string title{};
  Profiles nodes{};
};

// The largest first. A few nodes that only lack some of a larger kind's cards belong to it.
std::vector<Kind> kinds_of(const std::vector<Profile>& nodes);

inline Strings hosts_of(const Profiles& nodes) {
  return map_to(nodes, [](const Profile* node) { return node->host; });
}

// The nodes by what `key_of` gives for each, the largest group first. Equals are in the keys' order.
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

}  // namespace ibdoctor::rules
