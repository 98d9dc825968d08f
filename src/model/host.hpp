#pragma once

#include <algorithm>

#include "model/adapter.hpp"
#include "model/starters.hpp"
#include "model/system.hpp"
#include "util/lists.hpp"

namespace ibdoctor {

// A paste may show only a part of a host, so less is concluded from it.
enum class Origin { live, tree, paste };
constexpr auto names_of(Origin) {
  return "live tree paste";
}

// A file that exists but gave nothing.
struct Gap {
  std::string path{};
  std::string error{};
  bool timed_out = false;
};

// A machine's hardware and system.
struct Host {
  std::string name{};
  Origin origin{};
  std::optional<std::vector<Adapter>> adapters{};
  Strings other_fabrics{};  // those with no RDMA device, such as "Slingshot"
  std::optional<std::vector<Interface>> interfaces{};
  std::optional<std::vector<DeviceNode>> device_nodes{};
  System system{};
  std::vector<Gap> gaps{};
  std::vector<Card> idle_cards{};
  Starters starters{};
  PciTree pci{};
  std::optional<double> time{};  // at which the counters were read, in seconds since 1970
  std::string boot{};            // the kernel's random id of this boot
  double watched_seconds = 0;    // in which the ports' `rises` were counted

  const DeviceNode* device_node(std::string_view file) const { return named(or_none(device_nodes), file); }
  const Interface* interface(std::string_view wanted) const { return named(or_none(interfaces), wanted); }
  bool has_hung_read() const { return std::ranges::any_of(gaps, &Gap::timed_out); }
};

// One port of one of a host's adapters.
struct PortRef {
  const Adapter* adapter = nullptr;
  const Port* port = nullptr;

  bool operator==(const PortRef&) const = default;
  const Port* operator->() const { return port; }
  std::string name() const;  // "mlx5_0:1"
  std::string source(std::string_view file) const;
  bool active() const { return port->state == PortState::active; }
};

using Ports = std::vector<PortRef>;

Ports ports_of(const Host& host);
Strings port_names(const Ports& ports);
// What the port's counters did while the host was watched.
Growth growth_of(const Host& host, PortRef port);
// Gives the later reading of a host its rises since the earlier one. After a reboot there are none.
void note_rises_since(const Host& earlier, Host& later);
std::optional<PortRef> find_port(const Host& host, std::string_view name);

// The port's IPv4 addresses, from its interfaces or else its GIDs.
std::optional<Strings> addresses_of(const Host& host, const Port& port);

}  // namespace ibdoctor
