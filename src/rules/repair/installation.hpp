#pragma once

#include "model/fix.hpp"
#include "model/node.hpp"

namespace ibdoctor::rules {

// Moves a fix's variables into the files of the Open MPI or UCX installation, if all of them would take effect there.
Fix in_installation(const Node& node, const Fix& fix);

}  // namespace ibdoctor::rules
