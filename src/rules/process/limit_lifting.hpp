#pragma once

#include "model/fix.hpp"
#include "model/node.hpp"

// The steps that lift a memlock limit at each place that it can come from.
namespace ibdoctor::rules {

std::string unit_of(const Node& node, const Daemon& daemon);

Fix lift_for_unit(const std::string& unit);
Fix lift_for_daemon(const Node& node, const Daemon& daemon);
WriteFile lift_for_logins(const std::string& domain, const std::string& source_to_beat = "");
ByHand stop_propagation(const Node& node);

}  // namespace ibdoctor::rules
