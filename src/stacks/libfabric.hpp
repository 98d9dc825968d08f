#pragma once

#include "stacks/model.hpp"

namespace ibdoctor::stacks::libfabric {

// The first of `providers` that the build has, that the setting of that name allows, and that finds a port.
Route route(Model& model, const Strings& providers, std::string_view filter_name = "FI_PROVIDER");

}  // namespace ibdoctor::stacks::libfabric
