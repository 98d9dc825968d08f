#pragma once

#include "model/verdict.hpp"
#include "stacks/ports.hpp"
#include "stacks/settings.hpp"

namespace ibdoctor::stacks {

// What a stack's model works on, and the record of the decisions that it makes.
struct Model {
  const Node& node;
  const Settings& settings;
  std::vector<Decision> decisions{};

  void decide(Decision decision) { decisions.push_back(std::move(decision)); }

  // Records why, if the node itself keeps the candidate from the port.
  bool can_use(const std::string& candidate, PortRef port) {
    const Obstacle obstacle = obstacle_of(node, port);
    if (obstacle != Obstacle::none) decide({candidate, port.name(), Reason::unusable, describe(obstacle)});
    return obstacle == Obstacle::none;
  }
};

// Where one candidate would send traffic between nodes.
struct Route {
  Transport transport{};
  std::string through{};
  std::string why{};
  Ports ports{};
};

}  // namespace ibdoctor::stacks
