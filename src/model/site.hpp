#pragma once

#include <optional>
#include <string>

#include "model/process.hpp"

namespace ibdoctor {

// What the site file says about one host.
struct Site {
  std::string source{};
  Strings ignore{};
  std::string fabric{};  // "ib", "roce", an IP subnet or an InfiniBand subnet prefix
  std::optional<double> rate{};
  std::optional<int> active_ports{};
  std::optional<int> mtu{};
  Environment variables{};                                    // for `run`
  std::map<std::string, Environment> variables_by_adapter{};  // by a pattern for its name, driver, model or board id
};

}  // namespace ibdoctor
