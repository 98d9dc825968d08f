#pragma once

#include "model/verdict.hpp"
#include "stacks/settings.hpp"

namespace ibdoctor::stacks {

struct Remedy {
  std::vector<Setting> culprits{};  // the settings that it changes; none if the defaults are at fault
  Fix fix{};
};

// The smallest change to the choice of transports with which the model ends on RDMA. Nothing if there is none,
// as when the node itself is at fault.
std::optional<Remedy> find_remedy(const Node& node, const Settings& settings, const Verdict& verdict);

}  // namespace ibdoctor::stacks
