#pragma once

#include "model/cluster.hpp"

namespace ibdoctor::report {

// One page that loads nothing else.
std::string as_html(const ClusterReport& cluster);

}  // namespace ibdoctor::report
