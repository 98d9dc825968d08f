#pragma once

#include "model/system.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The kernel, the distribution, the init system, the memory and the udev rules.
void read_system(sys::Tree& tree, System& system);

Scheduler installed_scheduler(sys::Tree& tree, const Environment& environment);

// The versions of the packages that bear on RDMA.
std::map<std::string, std::string> read_packages(sys::Tree& tree);

}  // namespace ibdoctor::collect
