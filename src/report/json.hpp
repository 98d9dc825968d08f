#pragma once

#include <string>

#include "model/cluster.hpp"
#include "model/comparison.hpp"
#include "model/fabric_report.hpp"
#include "model/node_fix.hpp"
#include "model/ping.hpp"
#include "model/plan.hpp"
#include "model/report.hpp"
#include "model/watch.hpp"
#include "report/manual.hpp"

namespace ibdoctor::report {

std::string as_json(const Report& report);
std::string as_json(const std::vector<Resolved>& settings, const Report& report);
std::string as_json(const Plan& plan, const Report& cause);
std::string as_json(const std::vector<NodeTraffic>& nodes, const Report& report);
std::string as_json(const WatchReport& watch);
std::string as_json(const HistoryReport& history);
std::string as_json(const Ping& ping, const Report& report);
std::string as_json(const ClusterReport& cluster);
std::string as_json(const FabricReport& fabric);
std::string as_json(const LaunchPlan& plan);
std::string as_json(const Comparison& comparison);
std::string as_json(const Repairs& repairs, const Report& report);
std::string as_json(const Repair& repair);  // with its finding, for another node's report
std::string as_json(const ClusterFix& fix);
std::string as_json(const Undone& undone);
std::string as_json(const std::vector<RulePage>& pages);

}  // namespace ibdoctor::report
