#pragma once

#include "model/finding.hpp"
#include "model/node.hpp"

namespace ibdoctor::rules {

// Where the subject's small memlock limit came from, and how to lift it there.
struct LimitOrigin {
  std::vector<Evidence> evidence{};
  Fix fix{};
};

// For a soft limit under an ample hard one.
LimitOrigin soft_limit_origin(const Node& node);
LimitOrigin hard_limit_origin(const Node& node);

}  // namespace ibdoctor::rules
