#pragma once

#include "stacks/model.hpp"

// MPICH, and the libraries that derive from it.
namespace ibdoctor::stacks::mpich {

Route route(Model& model, const Stack& stack);
Route intel_route(Model& model, const Stack& stack);
Route mvapich_route(Model& model, const Stack& stack);

}  // namespace ibdoctor::stacks::mpich
