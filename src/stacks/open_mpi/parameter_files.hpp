#pragma once

#include "stacks/config_files.hpp"

namespace ibdoctor::stacks::open_mpi {

// The files that this Open MPI reads, the strongest first. Some are named by settings.
std::vector<ConfigFile> parameter_files(const Stack& stack, const Settings& settings, const Places& places);

}  // namespace ibdoctor::stacks::open_mpi
