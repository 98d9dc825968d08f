#pragma once

#include "model/finding.hpp"
#include "model/node.hpp"

namespace ibdoctor::rules {

inline constexpr std::uint64_t k_comfortable_memlock = std::uint64_t{1} << 30U;

// Where the subject's small memlock limit came from, and how to lift it there.
struct LimitOrigin {
  std::vector<Evidence> evidence{};
  Fix fix{};
};

// Nothing for a limit that is ample.
std::optional<Severity> memlock_severity(const Node& node, std::uint64_t limit);

// For a soft limit under an ample hard one.
LimitOrigin soft_limit_origin(const Node& node);
LimitOrigin hard_limit_origin(const Node& node);

}  // namespace ibdoctor::rules
