#pragma once

#include "collect/stacks/loader.hpp"
#include "model/stack.hpp"

// Tells what a library is from its symbols and strings, since Open MPI 1.10 and MPICH are both libmpi.so.12.
namespace ibdoctor::collect {

std::optional<Stack> identify_mpi(Loader& loader, const sys::ElfFile& library);

// UCX, libfabric, PSM, PSM2 and NCCL, as far as they have been loaded.
std::vector<Stack> identify_lower_layers(Loader& loader);

Stack identify_open_mpi(Loader& loader, const sys::ElfFile& library);

// The string constants that hold `part`.
Strings constants_with(const sys::ElfFile& file, std::string_view part);

// The path with every link followed.
std::string real_path(Loader& loader, const sys::ElfFile& file);

}  // namespace ibdoctor::collect
