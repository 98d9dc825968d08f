#pragma once

#include "model/host.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// Fills the node's IP interfaces, and tells each port of its adapters which are its own.
void read_interfaces(sys::Tree& tree, Host& host);

// Adds the carrier changes of each Ethernet port's interface to its counters. IPoIB's carrier follows the subnet
// manager too, so it says little about the link.
void read_carriers(sys::Tree& tree, Host& host);

}  // namespace ibdoctor::collect
