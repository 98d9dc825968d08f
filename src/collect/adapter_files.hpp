#pragma once

#include "model/adapter.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// A table can have 1,024 slots, nearly all empty, so reading ends after this many empty ones in a row.
inline constexpr unsigned k_empty_slots_at_end = 16;

struct TableReach {
  bool counters = false;
  bool whole_tables = false;
  // Every rank of `run` reads the adapters, and a read can be a command to the firmware. So it may do without these.
  bool identity = true;  // firmware, GUIDs, PCIe link, LIDs and flow control
  bool pkeys = true;
  bool all_gids = true;  // beyond the first that reaches other nodes
};

// Completes an adapter that has its name and sysfs folder. Any of these reads may hang in the driver.
Adapter read_adapter(sys::Tree& tree, Adapter adapter, const TableReach& reach);
// Reads the state again, and those counters whose meaning is known. This may hang too.
void reread_port(sys::Tree& tree, const Adapter& adapter, Port& port);

}  // namespace ibdoctor::collect
