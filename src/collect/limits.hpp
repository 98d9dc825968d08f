#pragma once

#include "model/system.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The memlock lines of pam_limits, in the order in which it reads them.
std::vector<LoginLimit> read_login_limits(sys::Tree& tree);

}  // namespace ibdoctor::collect
