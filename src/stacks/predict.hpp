#pragma once

#include "model/verdict.hpp"
#include "stacks/settings.hpp"

namespace ibdoctor::stacks {

// Where a job across nodes would send its traffic, as a pure function of facts, versions and settings.
Verdict predict(const Node& node, const Settings& settings);

// Upstream's default builds of stacks given as "openmpi@4.1.4". Throws an Error for one that is not understood.
std::vector<Stack> assumed_stacks(const Strings& specifications);

}  // namespace ibdoctor::stacks
