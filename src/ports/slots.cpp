#include "ports/slots.hpp"

#include "ports/topology.hpp"

namespace ibdoctor::ports {

// Generations 1 and 2 spend a fifth of their transfers on coding.
double payload_gbps(const PciLink& link) {
  return *link.lanes * *link.gigatransfers * (*link.gigatransfers < 8 ? 0.8 : 128.0 / 130);
}

bool is_known(const PciLink& link) {
  return link.lanes > 0 && link.lanes <= 32 && link.gigatransfers > 0;
}

// With Socket Direct, a card has a link to each socket, and they add up.
double payload_gbps(const Host& host, const Adapter& adapter) {
  std::map<std::string, double> links{{card_of(adapter), payload_gbps(adapter.pci->current)}};
  for (const Adapter& other : *host.adapters) {
    if (!trim(other.system_guid, "0:").empty() && other.system_guid == adapter.system_guid && other.pci &&
        !other.pci->virtual_function && is_known(other.pci->current))
      links.emplace(card_of(other), payload_gbps(other.pci->current));
  }
  double sum = 0;
  for (const auto& [slot, gbps] : links) sum += gbps;
  return sum;
}

}  // namespace ibdoctor::ports
