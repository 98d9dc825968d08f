#pragma once

#include "assess/cabling.hpp"

namespace ibdoctor::assess {

// The ports that have a link, and nothing that answers at its other end.
struct SilentPorts {
  explicit SilentPorts(const Cabling& cabling);

  std::vector<Jack> to_switches;
  std::vector<Jack> to_hosts;
};

}  // namespace ibdoctor::assess
