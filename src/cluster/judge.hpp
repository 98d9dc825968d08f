#pragma once

#include "rules/cluster/profile.hpp"

namespace ibdoctor::cluster {

// All that was learnt about the nodes.
struct Survey {
  std::vector<rules::Profile> profiles{};
  std::vector<Silence> silences{};
  std::vector<PairResult> pairs{};
  Strings remarks{};
};

ClusterReport judge(const Survey& survey, const Strings& ignored);

// Makes one finding of those that say the same about different hosts. It has the evidence of the first.
Findings fold_findings(const Findings& findings);

}  // namespace ibdoctor::cluster
