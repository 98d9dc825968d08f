#pragma once

#include <functional>

#include "assess/cabling.hpp"

// The counters of a fabric's ports.
namespace ibdoctor::assess {

// A port whose total is far above that of its peers.
struct Outlier {
  Jack jack{};
  Evidence evidence{};
};

// Those that have counted at least `least`, and `factor` times as much as three quarters of all ports. A counter at its
// maximum always counts.
std::vector<Outlier> outliers_in(const Cabling& cabling, Signs signs, std::uint64_t least, std::uint64_t factor);

// One finding for each cable. It is that of `check_growth` for either end, or else `for_total` for an outlier there.
Findings findings_by_cable(const Cabling& cabling, std::optional<Finding> (*check_growth)(const Growth&),
                           const std::vector<Outlier>& outliers,
                           const std::function<Finding(const std::string& cable)>& for_total);

}  // namespace ibdoctor::assess
