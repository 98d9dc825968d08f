#pragma once

#include "cli/common.hpp"
#include "model/history.hpp"

// What `ps`, `watch`, `history` and `explain` share.
namespace ibdoctor::cli {

// This host with its ports and counters, and no job.
Node node_with_counters(const Options& options);
// The facts of a running process.
Node facts_of(const Activity& process, const Options& options);
// Watches the processes on the live host, and gathers the facts of those on TCP.
NodeTraffic traffic_of(const Node& node, const std::vector<Activity>& processes, const Options& options);

// The history that the options ask for, from this host's folder and from the nodes.
HistoryReport recall(const Options& options);

// The part of `watch` that runs on each node. It reports on standard output until its input has a line or ends.
void measure_job(const Options& options);
int show_ports_live(const Options& options);

}  // namespace ibdoctor::cli
