#pragma once

#include "assess/profile.hpp"
#include "model/cluster.hpp"

namespace ibdoctor::judge {

// All that was learnt about a cluster's nodes.
struct ClusterSurvey {
  std::vector<assess::Profile> profiles{};
  std::vector<Silence> silences{};
  std::vector<PairResult> pairs{};
  Strings remarks{};
};

// Judges one node, and keeps what is needed to compare it with the others.
assess::Profile profile_of(const Node& node);

enum class Detail { plain, with_ports };
ClusterReport judge_cluster(ClusterSurvey survey, const Strings& ignored, Detail detail = Detail::plain);

}  // namespace ibdoctor::judge
