#pragma once

#include "stacks/settings.hpp"

// The settings by which the stacks are told which IP interfaces to use, for TCP and for starting up.
namespace ibdoctor::stacks {

struct InterfaceFault {
  Setting setting{};
  std::string what{};
  bool fatal = true;
};

// Of btl_tcp_if_* or oob_tcp_if_*, by that prefix.
std::optional<InterfaceFault> open_mpi_interface_fault(const Node& node, const Settings& settings,
                                                       const std::string& prefix);

std::optional<InterfaceFault> nccl_interface_fault(const Node& node, const Settings& settings);

// Bridges of containers and virtual machines, which have the same address on every node.
bool is_host_only(const Interface& interface);

// Those that are up, have an address, and can lead to another node.
std::vector<Interface> routable_interfaces(const Node& node);

}  // namespace ibdoctor::stacks
