#pragma once

#include "model/node.hpp"

// A fabric is named as "ib", "roce", an IP subnet, or an InfiniBand subnet prefix such as 0xfe80000000000001.
namespace ibdoctor {

// Throws an Error for any other text.
void require_fabric(const std::string& fabric);

// A port whose addresses are unknown may be on any subnet. No name means any fabric.
bool is_on_fabric(const Node& node, PortRef port, const std::string& fabric);

}  // namespace ibdoctor
