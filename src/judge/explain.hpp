#pragma once

#include "model/report.hpp"
#include "model/symptom.hpp"

namespace ibdoctor::judge {

// Judges what logs said, together with the output pasted in them and, if given, the facts of the nodes that they came
// from.
Report explain(Reading reading, const std::vector<Node>& nodes, const Strings& ignored = {});

// Adds what the history holds of the same job. What was measured comes first, and takes the place of mere guesses.
void add_history(const Report& history, Report& report);

}  // namespace ibdoctor::judge
