#pragma once

#include <string_view>

#include "model/adapter.hpp"

namespace ibdoctor {

// How MPI reaches an adapter.
enum class Path { verbs, psm, psm2, foreign };

// What is known about a family of adapters. All is empty for a family that is not known.
struct Hardware {
  std::string_view prefix{};    // of the kernel's name for the device
  std::string_view drivers{};   // on the PCI bus, separated by blanks
  std::string_view module{};    // creates the RDMA device
  std::string_view provider{};  // of libibverbs
  Path path = Path::verbs;
  std::string_view fabric{};  // where the link layer that it reports is misleading
  bool iwarp = false;
};

// By driver where that is known, since udev can rename a device to anything.
const Hardware& hardware_of(const Adapter& adapter);
const Hardware& hardware_for_driver(std::string_view driver);

bool is_iwarp(const Adapter& adapter);
bool is_rdma_module(std::string_view name);

}  // namespace ibdoctor
