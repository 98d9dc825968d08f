#pragma once

#include "model/ping.hpp"
#include "model/report.hpp"

namespace ibdoctor::rules {

// Turns each failed trial into its cause, and adds to the trials what Open MPI would make of them.
Report judge_ping(Ping& ping, const Strings& ignored);

}  // namespace ibdoctor::rules
