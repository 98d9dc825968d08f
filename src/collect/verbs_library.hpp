#pragma once

#include "model/system.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The folders in which the dynamic loader looks for a library, in its order.
Strings library_folders(sys::Tree& tree, const Environment& environment);

VerbsLibrary read_verbs_library(sys::Tree& tree, const Environment& environment);

}  // namespace ibdoctor::collect
