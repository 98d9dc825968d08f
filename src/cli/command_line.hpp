#pragma once

#include "util/text.hpp"

namespace ibdoctor::cli {

// Carries out the arguments that follow the program's name. Returns the exit status, or throws an Error.
int run_command_line(const Strings& arguments);

}  // namespace ibdoctor::cli
