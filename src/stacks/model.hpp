#pragma once

#include "model/verdict.hpp"
#include "stacks/ports.hpp"
#include "stacks/settings.hpp"

namespace ibdoctor::stacks {

// Where one candidate would send traffic between nodes.
struct Route {
  Transport transport{};
  std::string through{};
  std::string why{};
  Ports ports{};
};

// What a stack's model works on, and the record of the decisions that it makes.
struct Model {
  const Node& node;
  const Settings& settings;
  std::vector<Decision> decisions{};

  void decide(Decision decision) { decisions.push_back(std::move(decision)); }

  // Records why, if the node itself keeps the candidate from the port.
  bool can_use(const std::string& candidate, PortRef port);

  // RDMA over these ports, unless the memlock limit is too small for it.
  Route over(const Ports& ports, const std::string& candidate, const std::string& why) const;

  // For a candidate that takes every usable port that a setting, if it has one, allows. Nothing if there is none.
  std::optional<Route> over_verbs(const std::string& candidate, std::string_view device_setting = "");
  std::optional<Route> over_psm(Path path, const std::string& candidate);
};

}  // namespace ibdoctor::stacks
