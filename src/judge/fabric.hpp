#pragma once

#include "model/comparison.hpp"
#include "model/fabric_report.hpp"

namespace ibdoctor::judge {

FabricReport judge_fabric(const Subnet& subnet, const Strings& ignored);
Comparison compare_fabrics(const Subnet& before, Subnet after, const Strings& ignored);

// For `explain`: a dump's findings name the cables, so they take the place of the log's findings of the same rules.
void add_fabric(const FabricReport& fabric, Report& report);

// For `check`: adds to each finding about a cable where that leads. `far_end` may give nothing.
void name_far_ends(const Host& host, const std::function<std::optional<Neighbour>(PortRef)>& far_end, Report& report);

}  // namespace ibdoctor::judge
