#pragma once

#include <optional>

#include "model/subnet.hpp"

// The saved output of ibnetdiscover, iblinkinfo, ibqueryerrors and ibdiagnet, also amid other text.
namespace ibdoctor::fabric {

inline constexpr size_t k_largest_dump = size_t{1} << 30U;

// A quick test, for texts that mostly hold none.
bool may_hold_dump(std::string_view text);

// The texts must be of one fabric. The richest list of cables is taken, and the others add states, managers and
// counters to it. Nothing if they hold no dump.
std::optional<Subnet> read_dumps(const std::vector<std::string_view>& texts);

// Replaces descriptions by the names in a file of lines such as: 0x0002c90300bb0000 "leaf1". Throws an Error that
// starts with `name` if it has no such line.
void apply_name_map(std::string_view text, std::string_view name, Subnet& subnet);

}  // namespace ibdoctor::fabric
