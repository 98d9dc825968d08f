#pragma once

#include "model/system.hpp"
#include "sys/tree.hpp"

// What slurm.conf says.
namespace ibdoctor::collect {

// Its path; empty if there is none.
std::string slurm_conf(const sys::Tree& tree, const Environment& environment);

std::optional<bool> slurm_propagates_memlock(sys::Tree& tree, const Environment& environment);
// The line that decides that, if there is one.
std::optional<Evidence> propagation_line(sys::Tree& tree, const Environment& environment);

// The --mpi that srun takes when it is given none; empty if unknown.
std::string default_pmi(sys::Tree& tree, const Environment& environment);

}  // namespace ibdoctor::collect
