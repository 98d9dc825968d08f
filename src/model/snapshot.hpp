#pragma once

#include <string>
#include <string_view>

#include "model/node.hpp"

namespace ibdoctor {

inline constexpr int k_snapshot_schema = 1;
inline constexpr size_t k_largest_snapshot = size_t{64} << 20U;

std::string to_snapshot(const Node& node);

// Throws an Error that starts with `name` if the text is no snapshot, holds several, is damaged, or is of a newer
// schema.
Node from_snapshot(std::string_view text, std::string_view name);

}  // namespace ibdoctor
