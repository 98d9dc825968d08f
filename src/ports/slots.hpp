#pragma once

#include "model/host.hpp"

// What a card's PCIe link can carry.
namespace ibdoctor::ports {

bool is_known(const PciLink& link);
// The link, or that of the adapter, must be known.
double payload_gbps(const PciLink& link);
double payload_gbps(const Host& host, const Adapter& adapter);

}  // namespace ibdoctor::ports
