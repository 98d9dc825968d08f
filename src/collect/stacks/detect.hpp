#pragma once

#include "collect/stacks/loader.hpp"
#include "model/node.hpp"

namespace ibdoctor::collect {

// Fills the node's launch and stacks: those that the line's program would load, or else those of its launcher, or of
// the mpirun on PATH. Throws an Error if the line names a program that does not exist.
void detect_stacks(sys::Tree& tree, const Environment& environment, const std::string& working_folder,
                   const LaunchLine& line, Node& node);

}  // namespace ibdoctor::collect
