#pragma once

#include <set>

#include "model/node.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The subject, the adapters and their device nodes are always gathered. These cost more, and are chosen.
enum class Group {
  counters,
  software,  // modules, providers, udev rules, the distribution
  origins,   // where the subject's limits come from
  packages,
};

struct Request {
  std::set<Group> groups{Group::counters, Group::software, Group::origins};
  std::optional<int> pid{};  // another process, instead of this one
  std::string user{};        // a job of that user, instead of this process
};

Node gather(sys::Tree& tree, const Request& request);

}  // namespace ibdoctor::collect
