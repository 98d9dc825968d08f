#include "assess/host_rails.hpp"

#include <set>

namespace ibdoctor::assess {
namespace {

struct RailHost {
  std::string stem{};
  std::map<std::string, Cable> cables{};  // by the adapter's label
  bool is_ambiguous = false;              // several machines have its name

  Strings labels() const {
    return map_to(cables, [](const auto& entry) { return entry.first; });
  }
};

struct Leaf {
  std::vector<const RailHost*> hosts{};  // once for each of their adapters here
  Strings labels{};                      // of those adapters
  bool has_unknown = false;              // an adapter without a name, or one that does not answer

  // The label that most adapters here have, among hosts with these labels.
  std::optional<std::string> rail_for(const Strings& own) const {
    Strings alike;
    for (size_t index = 0; index < hosts.size(); ++index) {
      if (hosts[index]->labels() == own) alike.push_back(labels[index]);
    }
    const auto [label, count] = commonest(alike);
    return count >= 3 && 4 * count >= 3 * alike.size() ? std::optional(label) : std::nullopt;
  }
};

std::optional<HostRails::Absence> absence_of(const std::string& label, const std::vector<const RailHost*>& fellows,
                                             std::map<size_t, Leaf>& leaves) {
  const auto [leaf, count] =
      commonest(map_to(fellows, [&](const RailHost* one) { return one->cables.at(label).upper.device; }));
  if (2 * count <= fellows.size() || leaves[leaf].has_unknown) return std::nullopt;
  return HostRails::Absence{
      .label = label, .leaf = leaf, .has_own_leaf = leaves[leaf].rail_for(fellows.front()->labels()) == label};
}

void list_hosts_and_leaves(const Cabling& cabling, std::map<std::string, RailHost>& hosts,
                           std::map<size_t, Leaf>& leaves) {
  for (const Cable& cable : cabling.cables) {
    const Place& place = cabling.places[cable.lower.device];
    if (place.level > 0 || place.is_built_in || !cabling.is_switch(cable.upper.device)) continue;
    Leaf& leaf = leaves[cable.upper.device];
    const auto is_unknown = [](const DevicePort& port) { return port.far_side >= FarSide::silent; };
    leaf.has_unknown = leaf.has_unknown || place.host.empty() ||
                       std::ranges::any_of(cabling.subnet.devices[cable.upper.device].ports, is_unknown);
    if (place.host.empty()) continue;
    RailHost& host = hosts[place.host];
    const std::string label =
        cable.lower.port > 1 ? place.label + " port " + std::to_string(cable.lower.port) : place.label;
    host.stem = place.stem;
    host.is_ambiguous = !host.cables.emplace(label, cable).second || host.is_ambiguous;
    leaf.hosts.push_back(&host);
    leaf.labels.push_back(label);
  }
}

}  // namespace

HostRails::HostRails(const Cabling& cabling) {
  std::map<std::string, RailHost> hosts;
  std::map<size_t, Leaf> leaves;
  list_hosts_and_leaves(cabling, hosts, leaves);
  for (const auto& [name, host] : hosts) {
    if (host.is_ambiguous) continue;
    const Strings own = host.labels();
    std::set<const RailHost*> neighbours;
    for (const auto& [label, cable] : host.cables) {
      const Leaf& leaf = leaves[cable.upper.device];
      neighbours.insert(leaf.hosts.begin(), leaf.hosts.end());
      const auto rail = own.size() > 1 ? leaf.rail_for(own) : std::nullopt;
      const auto is_kin = [&, &stem = host.stem](const RailHost* other) { return other->stem == stem; };
      if (rail && rail != label && 2 * std::ranges::count_if(leaf.hosts, is_kin) > std::ssize(leaf.hosts))
        crossings[name].push_back({cable.lower, *rail});
    }
    std::erase_if(neighbours,
                  [&, &self = host](const RailHost* other) { return other == &self || other->stem != self.stem; });
    const auto [usual, agreeing] = commonest(map_to(neighbours, std::mem_fn(&RailHost::labels)));
    if (cabling.subnet.completeness != Completeness::whole || agreeing < 3 || 3 * agreeing < 2 * neighbours.size() ||
        2 * own.size() < usual.size() || !std::ranges::includes(usual, own))
      continue;
    const auto fellows =
        filter(neighbours, [&, &labels = usual](const RailHost* other) { return other->labels() == labels; });
    for (const std::string& label : filter(usual, [&](const std::string& one) { return !contains(own, one); })) {
      if (const auto found = absence_of(label, fellows, leaves))
        absences.push_back({name, label, found->leaf, own.size(), usual.size(), found->has_own_leaf});
    }
  }
}

}  // namespace ibdoctor::assess
