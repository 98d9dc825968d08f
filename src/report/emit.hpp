#pragma once

#include "model/repair.hpp"

// The repairs that are `ready`, for sites that manage nodes by configuration; the others become comments. Both change
// the tree under `root` unless they are given another, and run commands only on a live host, whose root is empty.
namespace ibdoctor::report {

std::string as_shell_script(const Repairs& repairs, const std::string& root);
std::string as_playbook(const Repairs& repairs, const std::string& root);

}  // namespace ibdoctor::report
