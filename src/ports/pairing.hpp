#pragma once

#include "model/ping.hpp"

namespace ibdoctor::ports {

struct PortWishes {
  BySide<std::string> port{};  // "mlx5_0:1" or "mlx5_0"
  BySide<std::optional<int>> gid{};
  bool all = false;
  bool every_rail = false;  // each with its counterpart, and no other port
};

// The ports between which to ping: by default one pair, of those that `run` would take. Empty if a node has no usable
// port. Throws an Error for a port that is not there.
std::vector<PortPair> pair_ports(const BySide<Node>& nodes, const PortWishes& wishes);

// Whether two ports are on one subnet, as far as their link layers, IP addresses or subnet prefixes tell.
std::optional<bool> share_a_subnet(const Host& near, const Host& far, const BySide<PortRef>& ports);

// The indexes of a partition that both ports are in, and one as a full member.
std::optional<BySide<int>> common_partition(const BySide<PortRef>& ports);

}  // namespace ibdoctor::ports
