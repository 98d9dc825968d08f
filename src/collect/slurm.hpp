#pragma once

#include "model/process.hpp"
#include "sys/tree.hpp"

// What slurm.conf says.
namespace ibdoctor::collect {

std::optional<bool> slurm_propagates_memlock(sys::Tree& tree, const Environment& environment);

// The --mpi that srun takes when it is given none; empty if unknown.
std::string default_pmi(sys::Tree& tree, const Environment& environment);

}  // namespace ibdoctor::collect
