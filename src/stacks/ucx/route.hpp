#pragma once

#include "stacks/model.hpp"

namespace ibdoctor::stacks::ucx {

// A transport that UCX would open on a port.
struct Resource {
  std::string transport{};
  PortRef port{};
};

struct Start {
  std::vector<Resource> resources{};
  bool worker_fails = false;  // its user can still turn to something else
  Route route{};
};

// What the node's UCX does when it is started.
Start start(Model& model);

}  // namespace ibdoctor::stacks::ucx
