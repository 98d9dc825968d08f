#include "assess/cabling.hpp"

#include <deque>
#include <set>

#include <fmt/format.h>

#include "model/node_set.hpp"

namespace ibdoctor::assess {
namespace {

constexpr int k_aggregation_node = 0xcf09;

// As it comes from the factory, or from a host that had no name yet.
bool is_unnamed(std::string_view description) {
  return description.empty() || description.ends_with("Mellanox Technologies") ||
         starts_with_any(description,
                         {"localhost", "(none)", "QLogic ", "Intel ", "Mellanox ", "MT2", "MT4", "HCA-", "mlx"}) ||
         description.starts_with(' ');
}

Place place_of(const Device& device) {
  if (device.is_switch()) return {switch_name(device.description)};
  const Strings words = split(device.description);
  Place place{join(words, " ")};
  place.is_built_in = device.model == k_aggregation_node || has(device.description, "Aggregation Node");
  if (words.empty() || is_unnamed(device.description) || place.is_built_in) return place;
  place.host = short_host(words.front());
  place.label = join({words.begin() + 1, words.end()}, " ");
  place.stem = place.host;
  std::erase_if(place.stem, [](char letter) { return letter >= '0' && letter <= '9'; });
  return place;
}

}  // namespace

std::string switch_name(std::string_view description) {
  if (!description.starts_with("MF0;")) return std::string(trim(description));
  // A director's chips are "MF0;name:CS7500/L01/U1".
  const auto [name, model] = cut(description.substr(4), ":");
  const std::string_view chip = cut(model, "/").second;
  return chip.empty() || chip == "U1" ? std::string(name) : fmt::format("{}/{}", name, chip);
}

Cabling::Cabling(const Subnet& now, const Subnet* before)
    : subnet(now), earlier(before), places(map_to(now.devices, place_of)), m_switches_beside(now.devices.size()) {
  std::map<std::string, size_t> uses;
  for (const Place& place : places) ++uses[place.name];
  for (size_t index = 0; index < places.size(); ++index) {
    Place& place = places[index];
    const Device& device = subnet.devices[index];
    if (place.name.empty() || uses[place.name] > 1 || (!device.is_switch() && place.host.empty()))
      place.name = trim(fmt::format("{} {}", place.name, device.guid));
    for (const DevicePort& port : device.ports) {
      if (port.far_side == FarSide::known && is_switch(port.peer.device)) ++m_switches_beside[index][port.peer.device];
    }
  }
  find_levels();
  for (size_t index = 0; index < places.size(); ++index) {
    for (const DevicePort& port : subnet.devices[index].ports) {
      const Jack own{index, port.number};
      if (port.far_side != FarSide::known ||
          std::pair(places[port.peer.device].level, port.peer) < std::pair(places[index].level, own))
        continue;
      // One end may have been read without the vendor's attribute that tells FDR10 from QDR.
      cables.push_back({own, port.peer, std::max(port.rate, subnet.at(port.peer).rate, [](LinkRate a, LinkRate b) {
                          return a.gbps() < b.gbps();
                        })});
    }
  }
}

void Cabling::find_levels() {
  std::vector<size_t> adapters(places.size());
  for (size_t index = 0; index < places.size(); ++index) {
    if (is_switch(index) || places[index].is_built_in) continue;
    for (const auto& [device, count] : switches_beside(index)) adapters[device] += count;
  }
  // A spine may have a few hosts too, such as storage, but far fewer than the leaves around it.
  std::deque<size_t> reached;
  for (size_t index = 0; index < places.size(); ++index) {
    const auto fuller = std::ranges::count_if(
        switches_beside(index), [&](const auto& one) { return adapters[one.first] > 2 * adapters[index]; });
    if (adapters[index] > 0 && (fuller < 2 || 2 * fuller < std::ssize(switches_beside(index))))
      reached.push_back(index);
  }
  const std::vector<size_t> leaves(reached.begin(), reached.end());
  for (const size_t leaf : leaves) places[leaf].level = 1;
  for (; !reached.empty(); reached.pop_front()) {
    for (const auto& [device, count] : switches_beside(reached.front())) {
      if (places[device].level != 0) continue;
      places[device].level = places[reached.front()].level + 1;
      reached.push_back(device);
    }
  }
  for (size_t index = 0; index < places.size(); ++index) {
    if (!is_switch(index)) continue;
    const auto& own = switches_beside(index);
    const auto count_at = [&](int level) {
      return std::ranges::count_if(own, [&](const auto& one) { return places[one.first].level == level; });
    };
    // A leaf without hosts has the same neighbours as a leaf with them.
    const auto is_twin = [&](size_t leaf) {
      const auto shared =
          std::ranges::count_if(own, [&](const auto& one) { return switches_beside(leaf).contains(one.first); });
      return shared >= 2 && 5 * shared >= 4 * std::ssize(own);
    };
    int& level = places[index].level;
    if (level == 0 || (level == 3 && std::ranges::any_of(leaves, is_twin))) level = 1;
    // One stray cable from a leaf must not pull a core down among the spines.
    if (level == 2 && count_at(1) == 1 && count_at(2) >= 2 && count_at(3) == 0) level = 3;
  }
}

Strings Cabling::hosts_below(size_t device) const {
  std::set<size_t> seen{device};
  std::set<std::string> hosts;
  for (std::deque<size_t> reached{device}; !reached.empty(); reached.pop_front()) {
    const Place& place = places[reached.front()];
    if (!place.host.empty()) hosts.insert(place.host);
    for (const DevicePort& port : subnet.devices[reached.front()].ports) {
      if (port.far_side == FarSide::known && places[port.peer.device].level < place.level &&
          seen.insert(port.peer.device).second)
        reached.push_back(port.peer.device);
    }
  }
  return {hosts.begin(), hosts.end()};
}

std::string Cabling::text(Jack jack) const {
  const Device& device = subnet.devices[jack.device];
  const bool needs_number = jack.port > 0 && (device.is_switch() || device.ports.size() > 1 || jack.port > 1);
  return needs_number ? fmt::format("{} port {}", places[jack.device].name, jack.port) : places[jack.device].name;
}

std::string Cabling::cable_text(Jack jack) const {
  const DevicePort& port = subnet.at(jack);
  return port.far_side == FarSide::known ? fmt::format("{} to {}", text(jack), text(port.peer)) : text(jack);
}

Plug Cabling::plug(Jack jack) const {
  return {jack.device, places[jack.device].name, subnet.devices[jack.device].guid, jack.port};
}

void Cabling::add_cable(Jack jack, Finding& finding) const {
  const DevicePort* port = subnet.devices[jack.device].find(jack.port);
  std::vector<Plug>& ends = finding.cables.emplace_back(1, plug(jack));
  size_t lower = jack.device;
  if (port != nullptr && port->far_side == FarSide::known) {
    ends.push_back(plug(port->peer));
    if (places[port->peer.device].level < places[lower].level) lower = port->peer.device;
    if (!is_switch(port->peer.device) && !is_switch(jack.device)) append(finding.hosts, hosts_below(port->peer.device));
  }
  append(finding.hosts, hosts_below(lower));
}

}  // namespace ibdoctor::assess
