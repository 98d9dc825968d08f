#pragma once

#include "model/node.hpp"
#include "model/report.hpp"
#include "model/traffic.hpp"

namespace ibdoctor::judge {

// That a job is on TCP, under the cause that the facts of one of its processes give.
Findings explain_tcp(const Flow& flow, const Node& process);
// What `ps` says of one node, or of a job's nodes.
Report judge_traffic(const std::vector<NodeTraffic>& nodes, const Strings& ignored);

}  // namespace ibdoctor::judge
