#pragma once

#include "model/repair.hpp"

namespace ibdoctor {

// One repair, or one undoing, as its node has put it into words.
struct FixItem {
  std::string id{};
  RepairState state{};
  Severity severity{};
  std::string text{};
  std::string json{};
};

// What `fix` says on one of many nodes.
struct NodeFix {
  int status = 0;
  std::vector<FixItem> items{};
  std::string error{};  // why it could not run, or was not run
};

struct FoldedFix {
  FixItem item{};
  Strings hosts{};
};

struct FixOutcome {
  std::string text{};  // such as "cleared"
  Strings hosts{};
};

struct ClusterFix {
  std::vector<FoldedFix> items{};
  std::vector<FixOutcome> outcomes{};
  Strings tried_first{};
  Report report{};
};

}  // namespace ibdoctor
