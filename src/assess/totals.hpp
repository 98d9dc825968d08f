#pragma once

#include "assess/assessment.hpp"

namespace ibdoctor::assess {

// What the ports that jobs use have counted since boot.
struct Totals {
  Totals(const Assessment& node, Signs signs);

  Strings ports;  // those with any count
  std::vector<Evidence> evidence;
  Ports stuck;  // those with a counter at its maximum
};

}  // namespace ibdoctor::assess
