#pragma once

#include "stacks/model.hpp"

namespace ibdoctor::stacks::open_mpi {

inline const std::string k_pml_ucx = "pml ucx";

Route route(Model& model, const Stack& stack);

// What upstream's default build has.
Strings default_components(Version version, bool with_ucx);

// Whether a component, such as "btl:openib", is built and not excluded by its framework's setting.
bool is_available(const Stack& stack, const Settings& settings, std::string_view component);

// Whether openib is told to take InfiniBand ports although UCX is there to do so.
bool openib_contends_with_ucx(const Node& node, const Settings& settings);

}  // namespace ibdoctor::stacks::open_mpi
