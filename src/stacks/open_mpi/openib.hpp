#pragma once

#include "stacks/model.hpp"

namespace ibdoctor::stacks::open_mpi {

inline const std::string k_openib = "btl openib";

// Nothing if the openib BTL finds no port and withdraws.
std::optional<Route> start_openib(Model& model, Version version);

}  // namespace ibdoctor::stacks::open_mpi
