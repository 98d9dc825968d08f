#pragma once

#include "model/fabric_report.hpp"

// Forms for programs that watch nodes.
namespace ibdoctor::report {

// One line with performance data.
std::string as_nagios(const Report& report);
std::string as_nagios_failure(std::string_view cause);

// For node_exporter's textfile collector.
std::string as_prometheus(const Report& report);
std::string as_prometheus(const Host& host);  // its ports' counters

std::string as_prometheus(const ClusterReport& cluster);
std::string as_prometheus(const FabricReport& fabric);

// One short line that is safe between quotes, since NHC passes it through `eval`.
std::string as_drain_reason(const Finding& finding);

}  // namespace ibdoctor::report
