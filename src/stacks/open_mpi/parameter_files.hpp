#pragma once

#include "stacks/config_files.hpp"

namespace ibdoctor::stacks::open_mpi {

// The files that this Open MPI reads, the strongest first. Some are named by settings.
std::vector<ConfigFile> parameter_files(const Stack& stack, const Settings& settings, const Places& places);

// In the file's order, with names as variables. Quotes, remarks and a CR stay in a value, as they do for Open MPI.
std::vector<Setting> parse_parameters(std::string_view text, const std::string& path);

}  // namespace ibdoctor::stacks::open_mpi
