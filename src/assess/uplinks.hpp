#pragma once

#include "assess/cabling.hpp"

// Where the cables between switches depart from the pattern that the other switches show.
namespace ibdoctor::assess {

// A switch that has fewer uplinks than its like.
struct Shortfall {
  size_t device = 0;
  size_t uplinks = 0;
  size_t usual = 0;
  size_t peers = 0;                            // the switches that it was compared with
  std::vector<std::pair<Jack, Jack>> holes{};  // where each cable belongs, if that is known; a port may be 0
  bool may_be_design = false;
};

// A cable that has no place in the pattern.
struct Stray {
  enum class Kind { loop, sideways, wrong_switch };

  Kind kind{};
  std::vector<Jack> cables{};            // it is one of these
  std::optional<Shortfall> shortfall{};  // that it accounts for
};

struct Uplinks {
  explicit Uplinks(const Cabling& cabling);

  std::vector<std::vector<size_t>> groups;  // of switches that share their upper neighbours
  std::vector<Shortfall> shortfalls;
  std::vector<Stray> strays;
};

}  // namespace ibdoctor::assess
