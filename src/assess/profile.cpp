#include "assess/profile.hpp"

#include <algorithm>

#include "ports/interfaces.hpp"

namespace ibdoctor::assess {
namespace {

PortPlace place_of(const Assessment& node, PortRef port) {
  PortPlace place{.name = port.name(),
                  .fabric = "down",
                  .is_main = contains(node.ports.fabric, port),
                  .card = model_of(*port.adapter),
                  .firmware = port.adapter->firmware,
                  .network = ports::network_of(port),
                  .state = port->state};
  if (!port.active()) return place;
  place.gbps = port->gbps;
  place.lanes = port->lanes;
  place.subnet = ports::subnet_of(node.host, port);
  place.sm_lid = port->link == Link::infiniband ? port->sm_lid : std::nullopt;
  place.addresses = addresses_of(node.host, *port.port).value_or(Strings{});
  place.fabric = place.network + (is_one_of(place.subnet, {"", "fe80::"}) ? "" : " " + place.subnet);
  return place;
}

}  // namespace

Profile profile_of(const Assessment& node) {
  Profile profile{
      .host = node.host.name,
      .transport = node.verdict.transport,
      .network = node.ports.best.empty() ? "" : ports::network_of(node.ports.best.front()),
      .cards = map_to(main_adapters(node.host), [](const Adapter* adapter) { return model_of(*adapter); }),
      .has_gpu = node.host.system.gpu.has_value(),
      .has_subnet_per_rail = node.ports.has_rail_set && ports::have_own_subnets(node.host, node.ports.fabric),
      .memory = node.host.system.memory.value_or(0),
      .ports = map_to(node.ports.all, [&](PortRef port) { return place_of(node, port); }),
      .time = node.host.time,
      .traits = traits_of(node)};
  std::ranges::sort(profile.cards);
  return profile;
}

}  // namespace ibdoctor::assess
