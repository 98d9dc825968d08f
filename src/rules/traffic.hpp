#pragma once

#include "model/traffic.hpp"

namespace ibdoctor::rules {

// Weighs the witnesses for each process.
std::vector<Flow> judge_traffic(const Node& node, const Observation& seen);

// That a job is on TCP, under the cause that the facts of one of its processes give.
Findings explain_tcp(const Flow& flow, const Node& process);

}  // namespace ibdoctor::rules
