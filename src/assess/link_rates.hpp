#pragma once

#include "assess/cabling.hpp"

namespace ibdoctor::assess {

struct SlowCable {
  Cable cable{};
  LinkRate usual{};
  std::string why{};  // "568 like it run at 4X QDR"
  bool may_be_design = false;
};

// The cables that are slower than their ends and their peers allow.
std::vector<SlowCable> slow_cables(const Cabling& cabling);

}  // namespace ibdoctor::assess
