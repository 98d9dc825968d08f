#pragma once

#include "model/system.hpp"
#include "sys/tree.hpp"

// The configuration that decides which memlock limit a job gets.
namespace ibdoctor::collect {

std::vector<LoginLimit> read_login_limits(sys::Tree& tree);
std::optional<bool> slurm_propagates_memlock(sys::Tree& tree, const Environment& environment);

}  // namespace ibdoctor::collect
