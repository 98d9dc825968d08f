#pragma once

#include "model/cluster.hpp"
#include "model/report.hpp"

namespace ibdoctor::judge {

// Turns each failed trial into its cause. To a trial that worked, it adds why a stack would not use that scheme.
Report judge_ping(Ping& ping, const Strings& ignored);

// For `cluster`.
PairResult judge_pair(Ping ping, int round);
bool is_about_speed(const Finding& finding);

}  // namespace ibdoctor::judge
