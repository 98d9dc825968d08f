#pragma once

#include "rules/cluster/profile.hpp"

// The rules that no single node can apply to itself.
namespace ibdoctor::rules {

namespace node_differs {
// Also lists every difference, be it a finding or not.
Findings across(const Kind& kind, std::vector<Difference>& differences);
}  // namespace node_differs

namespace subnet_split {
Findings across(const Kind& kind);
}

namespace address_duplicated {
Findings across(const std::vector<Profile>& nodes);
}

// wrong-device-selected, where a fabric's ports are not called the same on all nodes.
Findings swapped_names(const std::vector<Kind>& kinds);

}  // namespace ibdoctor::rules
