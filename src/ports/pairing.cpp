#include "ports/pairing.hpp"

#include <algorithm>

#include "ports/gids.hpp"
#include "ports/interfaces.hpp"
#include "ports/survey.hpp"
#include "util/error.hpp"

namespace ibdoctor::ports {
namespace {

Ports candidates(const Node& node, const std::string& wish, const PortWishes& wishes) {
  const Survey survey(node);
  if (wish.empty() && !wishes.all) return wishes.every_rail && survey.has_rail_set ? survey.usable : survey.best;
  const Ports ports = filter(survey.all, [&](PortRef port) {
    return wish.empty() ? survey.role(port) != PortRole::management
                        : is_one_of(wish, {port.name(), port.adapter->name});
  });
  if (ports.empty() && !wish.empty())
    throw Error("{} has no port {}; it has {}", node.host.name, wish,
                survey.all.empty() ? "none" : in_words(port_names(survey.all)));
  const Ports usable = filter(ports, [&](PortRef port) { return survey.is_usable(port); });
  return usable.empty() && !wish.empty() ? ports : usable;
}

LinkEnd end_at(const Node& node, PortRef port, std::optional<int> wished_gid, int pkey) {
  const Gid* gid = wished_gid                     ? gid_at(*port.port, *wished_gid)
                   : port->link == Link::ethernet ? best_gid(node.site, *port.port)
                                                  : nullptr;
  const Strings addresses = addresses_of(node.host, *port.port).value_or(Strings{});
  const bool gid_is_address =
      port->link == Link::ethernet && !is_iwarp(*port.adapter) && gid != nullptr && !gid->address().is_link_local();
  return {port.adapter->name, port->number, wished_gid.value_or(gid != nullptr ? gid->index : 0), pkey,
          gid_is_address      ? gid->address().text()
          : addresses.empty() ? ""
                              : std::string(cut(addresses[0], "/").first)};
}

// An IPv6 network is taken to have the usual 64 bits.
bool is_in_subnet_of(const Host& host, PortRef port, const Gid& own, const Gid& other) {
  Address network = own.address();
  network.prefix_bits = 64;
  if (!network.is_ipv4()) return network.covers(other.address());
  return std::ranges::any_of(addresses_of(host, *port.port).value_or(Strings{}), [&](const std::string& text) {
    const auto subnet = Address::parse(text);
    return subnet && subnet->text() == own.address().text() && subnet->covers(other.address());
  });
}

// Nothing if each end's best GID will do. Two GIDs must have the same RoCE version and address family, and are best in
// one subnet.
BySide<std::optional<int>> matching_gids(const BySide<Node>& nodes, const BySide<PortRef>& pair) {
  const BySide<const Gid*> best{best_gid(nodes.near.site, *pair.near.port), best_gid(nodes.far.site, *pair.far.port)};
  if (!is_roce(pair.near) || !is_roce(pair.far) || best.near == nullptr || best.far == nullptr) return {};
  const auto fit = [&](const Gid& near, const Gid& far) {
    const bool is_alike = near.roce_version == far.roce_version &&
                          near.address().is_ipv4() == far.address().is_ipv4() &&
                          near.address().is_link_local() == far.address().is_link_local();
    return std::tuple(is_alike, is_alike && !near.address().is_link_local(),
                      is_alike && is_in_subnet_of(nodes.near.host, pair.near, near, far));
  };
  BySide<const Gid*> chosen = best;
  for (const Gid& near : *pair.near->gids) {
    for (const Gid& far : *pair.far->gids) {
      if (std::pair(fit(near, far), near.roce_version) >
          std::pair(fit(*chosen.near, *chosen.far), chosen.near->roce_version))
        chosen = {&near, &far};
    }
  }
  // A site that names its subnet has made the choice.
  const bool is_chosen = Address::parse(nodes.near.site.fabric) && std::get<0>(fit(*best.near, *best.far));
  if (is_chosen || fit(*chosen.near, *chosen.far) == fit(*best.near, *best.far)) return {};
  return {chosen.near->index, chosen.far->index};
}

// Where each rail has a subnet of its own, one more pair shows whether there is a route between them.
std::optional<BySide<PortRef>> pair_across_rails(const BySide<Node>& nodes, const std::vector<BySide<PortRef>>& pairs) {
  const Survey survey(nodes.near);
  const Ports rails = survey.has_rail_set ? survey.best : Ports{};
  const auto matched = filter(pairs, [&](const BySide<PortRef>& pair) {
    return contains(rails, pair.near) && share_a_subnet(nodes.near.host, nodes.far.host, pair) == true;
  });
  if (!have_own_subnets(nodes.near.host, map_to(matched, &BySide<PortRef>::near))) return std::nullopt;
  return {{matched[0].near, matched[1].far}};
}

}  // namespace

std::optional<bool> share_a_subnet(const Host& near, const Host& far, const BySide<PortRef>& ports) {
  if (network_of(ports.near) != network_of(ports.far)) return false;
  if (ports.near->link == Link::infiniband) {
    if (or_none(ports.near->gids).empty() || or_none(ports.far->gids).empty()) return std::nullopt;
    Address prefix = ports.near->gids->front().address();
    prefix.prefix_bits = 64;
    return prefix.covers(ports.far->gids->front().address());
  }
  std::optional<bool> shared;
  for (const std::string& own : addresses_of(near, *ports.near.port).value_or(Strings{})) {
    for (const std::string& other : addresses_of(far, *ports.far.port).value_or(Strings{})) {
      const auto network = Address::parse(own);
      if (has(own, "/") && network)
        shared = shared == true || network->covers(Address::parse(other).value_or(Address{}));
    }
  }
  return shared;
}

std::optional<BySide<int>> common_partition(const BySide<PortRef>& ports) {
  if (!ports.near->pkeys || !ports.far->pkeys || ports.near->link != Link::infiniband) return BySide<int>{};
  for (const auto& [own_index, own] : *ports.near->pkeys) {
    for (const auto& [other_index, other] : *ports.far->pkeys) {
      if ((own | k_full_member) == (other | k_full_member) && ((own | other) & k_full_member) != 0)
        return BySide<int>{own_index, other_index};
    }
  }
  return std::nullopt;
}

std::vector<PortPair> pair_ports(const BySide<Node>& nodes, const PortWishes& wishes) {
  const BySide<Ports> ports{candidates(nodes.near, wishes.port.near, wishes),
                            candidates(nodes.far, wishes.port.far, wishes)};
  std::vector<BySide<PortRef>> all;
  for (const PortRef near : ports.near) {
    for (const PortRef far : ports.far) all.push_back({near, far});
  }
  std::ranges::stable_sort(all, std::greater{}, [&](const BySide<PortRef>& pair) {
    const auto shared = share_a_subnet(nodes.near.host, nodes.far.host, pair);
    return std::tuple(network_of(pair.near) == network_of(pair.far), shared == true, shared != false,
                      pair.near.name() == pair.far.name());
  });
  // The best matches first, until each port has a partner of its own kind.
  std::vector<BySide<PortRef>> chosen;
  BySide<Ports> paired;
  for (const BySide<PortRef>& pair : all) {
    const bool adds_a_port = !contains(paired.near, pair.near) || !contains(paired.far, pair.far);
    // A rail whose counterpart is down must not be tried against another rail, which it may be unable to reach.
    const auto shared = share_a_subnet(nodes.near.host, nodes.far.host, pair);
    const bool is_a_rail =
        wishes.every_rail && !contains(paired.near, pair.near) && !contains(paired.far, pair.far) &&
        (pair.near.name() == pair.far.name() || (shared == true && pair.near->link == Link::ethernet));
    if (!chosen.empty() &&
        !((is_a_rail || (wishes.all && adds_a_port)) && network_of(pair.near) == network_of(pair.far)))
      continue;
    chosen.push_back(pair);
    for (const Side side : k_sides) paired[side].push_back(pair[side]);
  }
  if (const auto across = wishes.all ? pair_across_rails(nodes, chosen) : std::nullopt) chosen.push_back(*across);

  return map_to(chosen, [&](const BySide<PortRef>& pair) {
    const BySide<int> pkeys = common_partition(pair).value_or(BySide<int>{});
    PortPair ends;
    const auto gids = wishes.gid.near || wishes.gid.far ? wishes.gid : matching_gids(nodes, pair);
    for (const Side side : k_sides) ends[side] = end_at(nodes[side], pair[side], gids[side], pkeys[side]);
    return ends;
  });
}

}  // namespace ibdoctor::ports
