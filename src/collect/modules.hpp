#pragma once

#include "model/system.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

Modules read_modules(sys::Tree& tree, const std::string& kernel);

}  // namespace ibdoctor::collect
