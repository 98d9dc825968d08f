#pragma once

#include <set>

#include "rules/rule.hpp"

// A node's facts as named values, for comparing. What changes with every job or boot is left out.
namespace ibdoctor::rules {

// From what is nearest to a job to what lies behind that.
enum class Topic {
  access,
  udev,
  limit,
  limit_line,
  setting,
  adapter,
  port,
  rate,
  mtu,
  gid,
  address,
  module,
  blocked_module,
  provider,
  stack,
  firmware,
  driver,
  system,
  package,
};

struct Fact {
  Topic topic{};
  std::string name{};
  std::string value{};
  std::string source{};
  std::optional<double> amount{};  // where more is no fault
};

struct Facts {
  std::vector<Fact> list{};
  std::set<Topic> complete{};  // in these, a name that is not listed is absent; elsewhere it is unknown
};

// What should be equal on nodes of one kind, whatever their devices are called.
Facts traits_of(const Case& at);

// What should stay as it is on one node.
Facts details_of(const Case& at);

// Whether that rule's findings may come from the fact.
bool bears_on(const Fact& fact, std::string_view rule);

// The adapters but for the Ethernet cards beside InfiniBand.
std::vector<const Adapter*> main_adapters(const Node& node);

// "MT4123", or else the driver's name.
std::string model_of(const Adapter& adapter);

// An InfiniBand port's subnet prefix, or an Ethernet port's IPv4 network. Empty if it has none.
std::string subnet_of(const Node& node, PortRef port);

}  // namespace ibdoctor::rules
