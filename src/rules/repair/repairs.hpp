#pragma once

#include "model/repair.hpp"

namespace ibdoctor::rules {

// Whether settings may go into an installation's own files, or only into a job's environment.
enum class Reach { job, installation };

// What `fix` is to work on: `check`'s findings without their consequences, those that they hide, and those that only a
// later job, login or boot would meet.
Repairs wanted_repairs(const Node& node, Reach reach);

}  // namespace ibdoctor::rules
