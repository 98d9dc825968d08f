#pragma once

#include "model/process.hpp"

namespace ibdoctor {

inline constexpr std::string_view k_mca_prefix = "OMPI_MCA_";

// Empty if it is not set.
std::string value_of(const Environment& environment, const std::string& name);

// Whether a variable configures an MPI or communication library, and is no secret.
bool is_stack_variable(std::string_view name);

// What may enter a snapshot: the stacks' variables, and those that describe the job.
Environment settings_in(const Environment& environment);

}  // namespace ibdoctor
