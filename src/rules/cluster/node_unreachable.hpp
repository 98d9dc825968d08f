#pragma once

#include "model/finding.hpp"

namespace ibdoctor::rules::node_unreachable {

Finding finding(const std::string& host, const std::string& why, bool lacks_ibdoctor);

}  // namespace ibdoctor::rules::node_unreachable
