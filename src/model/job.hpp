#pragma once

#include "model/process.hpp"

// What a rank's variables say about its job. mpirun's are tested before the scheduler's, which its ranks inherit too.
namespace ibdoctor {

std::optional<int> rank_of(const Environment& environment);
std::optional<int> local_rank_of(const Environment& environment);
bool is_on_one_node(const Environment& environment);

}  // namespace ibdoctor
