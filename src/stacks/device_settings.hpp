#pragma once

#include "stacks/settings.hpp"

// The settings by which each stack is told which adapters to use.
namespace ibdoctor::stacks {

struct DeviceChoice {
  Setting setting{};
  Ports ports{};     // those that it lets the stack use
  Strings absent{};  // the names in it that match nothing on the node
  bool excludes = false;
};

std::optional<DeviceChoice> device_choice(const Node& node, const Settings& settings, std::string_view name);

// All that are set, and that a stack on the node may read.
std::vector<DeviceChoice> device_choices(const Node& node, const Settings& settings);

// The value that makes the setting of that name choose exactly these ports.
std::string spell_ports(std::string_view name, const Ports& ports);

}  // namespace ibdoctor::stacks
