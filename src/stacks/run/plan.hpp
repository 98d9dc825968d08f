#pragma once

#include "model/node.hpp"
#include "model/plan.hpp"

namespace ibdoctor::stacks::run {

struct Wishes {
  bool allow_tcp = false;
  bool nearest = false;  // only the rails on the rank's NUMA node
};

// Raises the node's soft memlock limit as the plan does, so that the node then describes what the rank will meet.
Plan make_plan(Node& node, const Wishes& wishes);

}  // namespace ibdoctor::stacks::run
