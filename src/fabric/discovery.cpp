#include "fabric/discovery.hpp"

#include <unordered_map>

#include "fabric/errands.hpp"
#include "util/error.hpp"
#include "util/time.hpp"

// The offsets are those of the InfiniBand Architecture Specification, volume 1, section 14.2.5.
namespace ibdoctor::fabric {
namespace {

using verbs::Reply;
using verbs::Route;

constexpr std::uint16_t k_node_description = 0x10;
constexpr std::uint16_t k_node_info = 0x11;
constexpr std::uint16_t k_port_info = 0x15;
constexpr std::uint16_t k_sm_info = 0x20;
constexpr std::uint16_t k_mellanox_port_info = 0xff90;
constexpr size_t k_most_hops = 63;
// Unicast LIDs allow no more, so a fabric that seems to have more answers with made-up GUIDs.
constexpr size_t k_most_devices = 0xc000;

struct NodeInfo {
  explicit NodeInfo(const Reply& reply)
      : type(reply.byte(2) == 2   ? DeviceType::switch_chip
             : reply.byte(2) == 3 ? DeviceType::router
                                  : DeviceType::adapter),
        ports(static_cast<int>(reply.byte(3))),
        guid(reply.field(12, 8)),
        port_guid(reply.field(20, 8)),
        model(static_cast<int>(reply.field(30, 2))),
        arrival(static_cast<int>(reply.byte(36))) {}

  DeviceType type;
  int ports;
  std::uint64_t guid;
  std::uint64_t port_guid;
  int model;
  int arrival;
};

// A switch states these on its port 0.
struct Abilities {
  bool is_manager = false;
  bool has_extended_speeds = false;
  bool has_xdr = false;

  static Abilities in(const Reply& port_info) {
    const auto mask = port_info.field(20, 4);
    return {(mask & 0x2U) != 0, (mask & 0x4000U) != 0, (mask & 0x8000U) != 0 && (port_info.field(60, 2) & 0x800U) != 0};
  }
};

std::string description_in(const Reply& reply) {
  return {reply.data.begin(), std::find(reply.data.begin(), reply.data.begin() + 64, 0)};
}

// FDR10 looks like QDR in PortInfo. Other makers' devices must not be sent Mellanox's own attribute.
bool may_have_fdr10(int model) {
  return (model >= 0xc738 && model <= 0xc73b) || (model >= 0x1003 && model <= 0x101b) || model == 0xcb20 ||
         model == 0xcf08 || model == 0xd2f0;
}

class Discovery {
 public:
  explicit Discovery(verbs::DatagramPort& port) : m_errands(port) {}

  Subnet run() {
    m_subnet = {.managers = std::vector<Manager>{}, .completeness = Completeness::whole, .time = time_now()};
    m_errands.add({{k_node_info, 0, Route{}}, [&](const Reply& reply) { meet(NodeInfo(reply), std::nullopt); }});
    m_errands.run([&](const Errand& errand) { note_losses(errand); });
    if (m_subnet.devices.empty()) throw Error("the local adapter answers no subnet management packet");
    const auto has_link = [](const DevicePort& port) { return port.far_side != FarSide::none; };
    if (std::ranges::none_of(m_subnet.devices.front().ports, has_link)) throw Error("the local port has no link");
    blame_losses();
    return std::move(m_subnet);
  }

 private:
  struct Visit {
    Route route;
    Abilities abilities{};
  };

  Route route_beyond(Jack jack) const {
    Route route = m_visits[jack.device].route;
    route.push_back(static_cast<std::uint8_t>(jack.port));
    return route;
  }

  size_t add_device(const NodeInfo& info, const Route& route) {
    if (m_subnet.devices.size() == k_most_devices)
      throw Error("the fabric seems to have more than {} devices", k_most_devices);
    const size_t index = m_subnet.devices.size();
    m_subnet.devices.push_back({guid_text(info.guid), info.type, "", info.model});
    m_visits.push_back({route});
    m_errands.add({{k_node_description, 0, route},
                   [this, index](const Reply& reply) { m_subnet.devices[index].description = description_in(reply); }});
    return index;
  }

  // `from` is the port whose cable has led here.
  void meet(const NodeInfo& info, std::optional<Jack> from) {
    const Route route = from ? route_beyond(*from) : Route{};
    const auto [known, is_new] = m_by_guid.try_emplace(info.guid, m_subnet.devices.size());
    Jack here{is_new ? add_device(info, route) : known->second, info.arrival};
    const bool is_switch = info.type == DeviceType::switch_chip;
    const bool is_first_arrival = m_subnet.devices[here.device].find(here.port) == nullptr;
    if (from && !m_subnet.connect(*from, here)) {
      // Another device has this GUID. Beyond a second switch, the same places would be met again without end.
      here.device = add_device(info, route);
      if (is_switch || !m_subnet.connect(*from, here)) m_subnet.completeness = Completeness::partial;
      if (is_switch) return;
    } else if (!is_new && (is_switch || !is_first_arrival)) {
      return;
    }
    if (is_switch) return read_switch(here.device, info.ports);
    m_subnet.port(here).guid = guid_text(info.port_guid);
    m_errands.add({{k_port_info, here.port, route}, [this, here, route](const Reply& reply) {
                     m_subnet.port(here).lid = reply.field(16, 2);
                     m_visits[here.device].abilities = Abilities::in(reply);
                     if (Abilities::in(reply).is_manager) read_manager(here, route);
                     take_port(here, reply);
                   }});
  }

  void read_switch(size_t index, int ports) {
    const Route route = m_visits[index].route;
    for (int number = 1; number <= ports; ++number) {
      DevicePort& port = m_subnet.port({index, number});
      if (port.far_side == FarSide::none) port.far_side = FarSide::unread;
    }
    m_errands.add({{k_port_info, 0, route}, [this, index, ports, route](const Reply& first) {
                     m_subnet.devices[index].lid = first.field(16, 2);
                     m_visits[index].abilities = Abilities::in(first);
                     if (Abilities::in(first).is_manager) read_manager({index, 0}, route);
                     for (int number = 1; number <= ports; ++number) {
                       const Jack jack{index, number};
                       // A cable that was found from its other end has the same state and rate at this one.
                       m_errands.add({{k_port_info, number, route},
                                      [this, jack](const Reply& reply) { take_port(jack, reply); },
                                      [this, jack] { return m_subnet.at(jack).far_side == FarSide::unread; }});
                     }
                   }});
  }

  void take_port(Jack jack, const Reply& reply) {
    constexpr unsigned k_link_up = 5;
    const Abilities& abilities = m_visits[jack.device].abilities;
    const auto speed = [&](unsigned base, unsigned extended, unsigned xdr_bit) {
      if (abilities.has_xdr && (reply.byte(56) & xdr_bit) != 0) return LaneSpeed::xdr;
      return speed_in(base, abilities.has_extended_speeds ? extended : 0);
    };
    DevicePort& port = m_subnet.port(jack);
    port.state = static_cast<PortState>(std::min(reply.byte(32) & 0xfU, 4U));
    if (port.far_side != FarSide::known)
      port.far_side = reply.byte(33) >> 4U == k_link_up ? FarSide::silent : FarSide::none;
    if (port.far_side == FarSide::none) return;
    port.rate = {lanes_in(reply.byte(31)), speed(reply.byte(35) >> 4U, reply.byte(62) >> 4U, 0x20)};
    port.best_speed = speed(reply.byte(32) >> 4U, reply.byte(62), 0x08);
    const Route& route = m_visits[jack.device].route;
    if (port.rate.speed == LaneSpeed::qdr && may_have_fdr10(m_subnet.devices[jack.device].model)) {
      m_errands.add({{k_mellanox_port_info, jack.port, route}, [this, jack](const Reply& vendors) {
                       if ((vendors.byte(15) & 1U) != 0) m_subnet.port(jack).rate.speed = LaneSpeed::fdr10;
                     }});
    }
    if (port.far_side == FarSide::known || route.size() == k_most_hops) return;
    // It goes first, so that the cable's other end is known before its own turn comes.
    m_errands.add_first({{k_node_info, 0, route_beyond(jack)},
                         [this, jack](const Reply& far) { meet(NodeInfo(far), jack); },
                         [this, jack] { return m_subnet.at(jack).far_side != FarSide::known; }});
  }

  void read_manager(Jack place, const Route& route) {
    const size_t index = m_subnet.managers->size();
    m_subnet.managers->push_back({place, ManagerState::silent});
    // The manager's process answers this one, so its losses are not the fabric's.
    m_errands.add({{k_sm_info, 0, route}, [this, index](const Reply& reply) {
                     m_subnet.managers->at(index).state = static_cast<ManagerState>(reply.byte(20) & 0x3U);
                   }});
  }

  void note_losses(const Errand& errand) {
    if (errand.query.attribute == k_sm_info) return;
    auto& [sent, lost] = m_tries[*errand.query.route];
    sent += errand.losses + 1;
    lost += errand.losses;
  }

  std::vector<size_t> switches_on(const Route& route) const {
    std::vector<size_t> switches;
    size_t device = 0;
    for (const std::uint8_t number : route) {
      const DevicePort* port = m_subnet.devices[device].find(number);
      if (port == nullptr || port->far_side != FarSide::known) break;
      device = port->peer.device;
      if (m_subnet.devices[device].is_switch()) switches.push_back(device);
    }
    return switches;
  }

  // A switch that drops datagrams makes all behind it look lossy, and those before it share its losses. The one with
  // the most losses at the highest rate is to blame, and the routes through it then say nothing about the others.
  void blame_losses() {
    constexpr int k_least_losses = 3;
    constexpr int k_datagrams_per_tolerated_loss = 30;
    while (std::ranges::any_of(m_tries, [](const auto& entry) { return entry.second.second > 0; })) {
      std::map<size_t, std::pair<int, int>> totals;
      for (const auto& [route, tries] : m_tries) {
        for (const size_t device : switches_on(route))
          totals[device] = {totals[device].first + tries.first, totals[device].second + tries.second};
      }
      const auto weight = [](const auto& entry) {
        return 1.0 * entry.second.second * entry.second.second / entry.second.first;
      };
      const auto worst = std::ranges::max_element(totals, {}, weight);
      if (worst == totals.end()) return;
      const auto [sent, lost] = worst->second;
      if (lost < std::max(k_least_losses, sent / k_datagrams_per_tolerated_loss)) return;
      m_subnet.devices[worst->first].datagrams = sent;
      m_subnet.devices[worst->first].lost_datagrams = lost;
      std::erase_if(m_tries, [&](const auto& entry) { return contains(switches_on(entry.first), worst->first); });
    }
  }

  Errands m_errands;
  Subnet m_subnet;
  std::vector<Visit> m_visits;  // by device
  std::unordered_map<std::uint64_t, size_t> m_by_guid;
  std::map<Route, std::pair<int, int>> m_tries;  // how many datagrams were sent, and how many of them lost
};

}  // namespace

Subnet discover(verbs::DatagramPort& port) {
  return Discovery(port).run();
}

std::optional<Neighbour> neighbour_of(verbs::DatagramPort& port, int number) {
  const Route route{static_cast<std::uint8_t>(number)};
  Neighbour neighbour;
  Errands errands(port);
  errands.add({{k_node_info, 0, route}, [&](const Reply& reply) { neighbour.port = NodeInfo(reply).arrival; }});
  errands.add(
      {{k_node_description, 0, route}, [&](const Reply& reply) { neighbour.description = description_in(reply); }});
  errands.run();
  return neighbour.port > 0 ? std::optional(neighbour) : std::nullopt;
}

}  // namespace ibdoctor::fabric
