#pragma once

#include "model/fabric_report.hpp"
#include "report/text.hpp"

namespace ibdoctor::report {

std::string as_text(const FabricReport& fabric, Colour colour);
// Slurm's topology.conf. A host stands at only the first of its leaves.
std::string as_topology(const FabricReport& fabric);

// "leaves", "spines", "cores" or "level 4".
std::string level_title(int level, int top);

}  // namespace ibdoctor::report
