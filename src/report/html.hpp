#pragma once

#include "model/fabric_report.hpp"

namespace ibdoctor::report {

// Each is one page that loads nothing else.
std::string as_html(const ClusterReport& cluster);
std::string as_html(const FabricReport& fabric);

}  // namespace ibdoctor::report
