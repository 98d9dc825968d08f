#include "assess/totals.hpp"

#include <fmt/format.h>

namespace ibdoctor::assess {

Totals::Totals(const Assessment& node, Signs signs) {
  for (const PortRef port : node.ports.fabric) {
    const std::string counts = listed(port->counters, signs);
    if (counts.empty()) continue;
    const Strings full = stuck_counters(port->counters, signs);
    ports.push_back(port.name());
    evidence.push_back({fmt::format("{}: {}{}", port.name(), counts,
                                    full.empty() ? "" : fmt::format("; {} cannot count any higher", in_words(full))),
                        growth_of(node.host, port).source});
    if (!full.empty()) stuck.push_back(port);
  }
}

}  // namespace ibdoctor::assess
