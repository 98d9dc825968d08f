#pragma once

#include <chrono>

#include "model/subnet.hpp"
#include "verbs/datagrams.hpp"

namespace ibdoctor::fabric {

// Finds all devices, cables and managers with directed packets, which need no subnet manager. Throws an Error if the
// local port has no link.
Subnet discover(verbs::DatagramPort& port);

// Reads the counters of all cabled ports, and with an interval a second time.
void read_counters(verbs::DatagramPort& port, std::chrono::duration<double> interval, Subnet& subnet);

// What the cable of a local port leads to, if that answers.
std::optional<Neighbour> neighbour_of(verbs::DatagramPort& port, int number);

}  // namespace ibdoctor::fabric
