#pragma once

#include "model/node.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

enum class Depth { links, counters };

// Fills the node's adapters from sysfs. A read that hangs in the driver becomes a gap that timed out.
void read_adapters(sys::Tree& tree, Node& node, Depth depth);

}  // namespace ibdoctor::collect
