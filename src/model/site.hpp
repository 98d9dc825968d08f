#pragma once

#include <optional>
#include <string>

#include "util/text.hpp"

namespace ibdoctor {

// What the site file says about one host.
struct Site {
  std::string source{};
  Strings ignore{};
  std::string fabric{};  // "ib", "roce", an IP subnet or an InfiniBand subnet prefix
  std::optional<double> rate{};
  std::optional<int> active_ports{};
  std::optional<int> mtu{};
};

}  // namespace ibdoctor
