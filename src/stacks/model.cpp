#include "stacks/model.hpp"

#include "stacks/device_settings.hpp"

namespace ibdoctor::stacks {

bool Model::can_use(const std::string& candidate, PortRef port) {
  const Obstacle obstacle = obstacle_of(node, port);
  if (obstacle != Obstacle::none) decide({candidate, port.name(), Reason::unusable, describe(obstacle)});
  return obstacle == Obstacle::none;
}

Route Model::over(const Ports& ports, const std::string& candidate, const std::string& why) const {
  if (lockable_memory(node).value_or(k_unlimited) >= k_least_memlock) return {Transport::rdma, candidate, why, ports};
  return {Transport::fails, candidate, candidate + " cannot register its buffers within the memlock limit"};
}

std::optional<Route> Model::over_verbs(const std::string& candidate, std::string_view device_setting) {
  const auto devices = device_setting.empty() ? std::nullopt : device_choice(node, settings, device_setting);
  Ports ports;
  for (const PortRef port : judged_ports(node)) {
    if (devices && !contains(devices->ports, port)) {
      decide({candidate, port.name(), Reason::not_listed, devices->setting.name + " leaves it out", devices->setting});
    } else if (can_use(candidate, port)) {
      decide({candidate, port.name(), Reason::taken, "the port is usable"});
      ports.push_back(port);
    }
  }
  const Ports best = filter(ports, [fabric = best_fabric(node)](PortRef port) { return contains(fabric, port); });
  return ports.empty() ? std::nullopt
                       : std::optional(over(best.empty() ? ports : best, candidate, "it finds a usable port"));
}

std::optional<Route> Model::over_psm(Path path, const std::string& candidate) {
  const Ports ports = filter(judged_ports(node), [&](PortRef port) {
    return hardware_of(*port.adapter).path == path && can_use(candidate, port);
  });
  return ports.empty() ? std::nullopt : std::optional(over(ports, candidate, "the adapter belongs to it"));
}

}  // namespace ibdoctor::stacks
