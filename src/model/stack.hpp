#pragma once

#include <optional>
#include <string>
#include <vector>

#include "util/lists.hpp"
#include "util/names.hpp"
#include "util/version.hpp"

namespace ibdoctor {

enum class StackKind { open_mpi, mpich, intel_mpi, mvapich, platform_mpi, ucx, libfabric, psm, psm2, nccl };
constexpr auto names_of(StackKind) {
  return "openmpi mpich intelmpi mvapich platformmpi ucx libfabric psm psm2 nccl";
}

// An MPI library, or a communication library under one.
struct Stack {
  StackKind kind{};
  std::string version{};
  std::string source{};                 // how it was found
  std::optional<Strings> components{};  // what it was built with: "pml:ucx", "btl:openib"

  std::string library{};
  std::string config_folder{};
  std::optional<Strings> confirmed_names{};  // of the names that look misspelt, those that its own tool lists

  bool is_mpi() const { return kind < StackKind::ucx; }
  std::optional<Version> release() const { return Version::parse(version); }
  bool built_with(std::string_view component) const { return contains(or_none(components), component); }
  std::string title() const;  // "Open MPI 4.1.4"
};

enum class Layer { environment, launch_line, file, override_file, built_in };
constexpr auto names_of(Layer) {
  return "environment launch-line file override-file built-in";
}

// A value that a variable, a file or a launch line gives to one of a stack's parameters.
struct Setting {
  std::string name{};  // "btl" for an MCA parameter, else the variable's name
  std::string value{};
  std::string source{};
  Layer layer{};
};

// A setting in force, with those that it beats, the strongest first.
struct Resolved : Setting {
  std::vector<Setting> overrides{};
};

}  // namespace ibdoctor
