#pragma once

#include "cluster/gather.hpp"
#include "cluster/saver.hpp"
#include "judge/cluster.hpp"

// Turns snapshots into profiles, several at a time, without holding them all.
namespace ibdoctor::cluster {

// Applies the command line's wishes to a node before it is judged.
using Adjust = std::function<void(Node&)>;

judge::ClusterSurvey survey_answers(const Gathered& gathered, const Saver& saver, const Adjust& adjust);

judge::ClusterSurvey survey_folder(const std::string& folder, const Adjust& adjust);

// The snapshots of these hosts, also if they were redacted with that key. With no hosts, all of the folder, unless
// those are more than `most`.
std::vector<Node> nodes_in_folder(const std::string& folder, const Strings& hosts, const std::string& redact_key,
                                  size_t most, Strings& remarks);

}  // namespace ibdoctor::cluster
