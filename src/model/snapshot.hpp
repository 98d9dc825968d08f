#pragma once

#include <string>
#include <string_view>

#include "model/node.hpp"

namespace ibdoctor {

inline constexpr int k_snapshot_schema = 1;

std::string to_snapshot(const Node& node);

// Throws an Error that starts with `name` if the text is no snapshot, is damaged, or is of a newer schema.
Node from_snapshot(std::string_view text, std::string_view name);

}  // namespace ibdoctor
