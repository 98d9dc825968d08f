#pragma once

#include "model/finding.hpp"
#include "model/node.hpp"

namespace ibdoctor::rules {

// A finding of memlock-limited for each way of starting a program that would give it too small a limit.
Findings limits_of_starters(const Node& node);

}  // namespace ibdoctor::rules
