#pragma once

#include "judge/timeline.hpp"

namespace ibdoctor::judge {

// One finding for each rule and port, with the time of each incident as its evidence.
Findings incident_findings(const NodeHistory& history);
// Says which ports cannot show new errors; empty if all can.
Strings remarks_on_stuck_ports(const std::vector<NodeHistory>& nodes);
// A job has failed, so the findings that can make one fail become errors.
void blame_for_failure(Findings& findings);

HistoryReport judge_history(const std::vector<NodeHistory>& nodes, const HistoryQuery& query, const Strings& ignored);

// For `health`. The history must end with a sample of the node as it is now.
Findings reasons_to_drain(const Node& node, NodeHistory history);

// What a record says of each job.
std::vector<JobSample> jobs_in(const NodeTraffic& traffic);

}  // namespace ibdoctor::judge
