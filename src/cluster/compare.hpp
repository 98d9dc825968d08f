#pragma once

#include "cluster/survey.hpp"
#include "model/comparison.hpp"

namespace ibdoctor::cluster {

// Node by node, with equal changes folded. A node that has become unreachable or drained is a new finding.
Comparison compare_folders(const std::string& before, const std::string& after, const Adjust& adjust,
                           const Strings& ignored);

// The same for the answers of live nodes. The baseline is a folder, or one snapshot that all are compared with.
Comparison compare_with_live(const std::string& baseline, const Gathered& live, const Adjust& adjust,
                             const Strings& ignored);

// One snapshot of a baseline, to learn how it was taken.
std::optional<Node> any_node_of(const std::string& baseline);

}  // namespace ibdoctor::cluster
