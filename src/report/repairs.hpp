#pragma once

#include "model/node_fix.hpp"
#include "report/text.hpp"

namespace ibdoctor::report {

// The lines of a unified diff.
Strings diff_lines(const FileChange& change);

std::string as_text(const Repairs& repairs, const Report& report, Colour colour);
std::string as_text(const Undone& undone);

std::string repair_text(const Repair& repair, Colour colour);
std::string as_text(const ClusterFix& fix, Colour colour);

}  // namespace ibdoctor::report
