#include "model/host.hpp"

#include <fmt/format.h>

namespace ibdoctor {

std::string PortRef::name() const {
  return fmt::format("{}:{}", adapter->name, port->number);
}

std::string PortRef::source(std::string_view file) const {
  if (!adapter->source.starts_with("/sys/")) return adapter->source;
  return fmt::format("{}/ports/{}/{}", adapter->source, port->number, file);
}

Ports ports_of(const Host& host) {
  Ports ports;
  for (const Adapter& adapter : or_none(host.adapters)) {
    for (const Port& port : adapter.ports) ports.push_back({&adapter, &port});
  }
  return ports;
}

Strings port_names(const Ports& ports) {
  return map_to(ports, &PortRef::name);
}

Growth growth_of(const Host& host, PortRef port) {
  return {port.name(), port.source(port->counters.contains("symbol_error") ? "counters" : "hw_counters"),
          host.watched_seconds, port->rises};
}

void note_rises_since(const Host& earlier, Host& later) {
  const bool is_reversed = earlier.time && later.time && earlier.time > later.time;
  if (!later.adapters || earlier.name != later.name || earlier.boot != later.boot || is_reversed) return;
  later.watched_seconds = earlier.time && later.time ? *later.time - *earlier.time : 0;
  for (Adapter& adapter : *later.adapters) {
    for (Port& port : adapter.ports) {
      const auto then = find_port(earlier, PortRef{&adapter, &port}.name());
      const bool is_same_card = then && then->adapter->guid == adapter.guid;
      port.rises = is_same_card ? rises_between((*then)->counters, port.counters) : Counters{};
    }
  }
}

std::optional<PortRef> find_port(const Host& host, std::string_view name) {
  for (const PortRef port : ports_of(host)) {
    if (port.name() == name) return port;
  }
  return std::nullopt;
}

std::optional<Strings> addresses_of(const Host& host, const Port& port) {
  Strings addresses;
  bool known = port.interfaces.has_value();
  for (const std::string& name : or_none(port.interfaces)) {
    const Interface* interface = host.interface(name);
    known = known && interface != nullptr && interface->addresses;
    if (interface != nullptr) append(addresses, or_none(interface->addresses));
  }
  // A RoCE port's GID table mirrors the addresses of its interfaces, VLANs and bonds included.
  if (addresses.empty() && port.link == Link::ethernet && !or_none(port.gids).empty()) {
    known = true;
    for (const Gid& gid : *port.gids) {
      if (gid.address().is_ipv4()) add_once(addresses, gid.address().text());
    }
  }
  return known || !addresses.empty() ? std::optional(addresses) : std::nullopt;
}

}  // namespace ibdoctor
