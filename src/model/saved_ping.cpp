#include "model/saved_ping.hpp"

#include "model/stored.hpp"

namespace ibdoctor {

SavedPing saved_form(const Ping& ping, int round) {
  SavedPing saved{k_pings_schema, {ping.nodes.near.host.name, ping.nodes.far.host.name},
                  round,          ping.trials,
                  ping.speeds,    ping.lost};
  for (const Side side : k_sides) {
    for (const PortRef port : ports_of(ping.nodes[side].host)) {
      if (growth_of(ping.nodes[side].host, port).has_events()) saved.rises[side][port.name()] = port->rises;
    }
  }
  return saved;
}

Ping restored(const SavedPing& saved, BySide<Node> nodes) {
  for (const Side side : k_sides) {
    Host& host = nodes[side].host;
    host.name = saved.hosts[side];
    for (size_t index = 0; index < or_none(host.adapters).size(); ++index) {
      Adapter& adapter = host.adapters->at(index);
      for (Port& port : adapter.ports) {
        const auto found = saved.rises[side].find(PortRef{&adapter, &port}.name());
        port.rises = found == saved.rises[side].end() ? Counters{} : found->second;
      }
    }
  }
  return {std::move(nodes), saved.trials, saved.speeds, saved.lost};
}

std::string to_line(const SavedPing& ping) {
  return codec::encode(ping).dump() + "\n";
}

SavedPing saved_ping_in(std::string_view line) {
  SavedPing ping = codec::decode_up_to<SavedPing>(k_pings_schema, line);
  if (ping.schema < 1) throw Error("it has no schema");
  return ping;
}

}  // namespace ibdoctor
