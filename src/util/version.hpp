#pragma once

#include <compare>
#include <optional>
#include <string_view>

#include "util/text.hpp"

namespace ibdoctor {

struct Version {
  int series = 0;
  int feature = 0;
  int patch = 0;

  auto operator<=>(const Version&) const = default;

  // Reads "4.1", "4.1.7rc1" or "5.14.0-362.el9"; missing parts are 0.
  static std::optional<Version> parse(std::string_view text) {
    Strings parts = split(text, ".");
    parts.resize(3);
    const auto series = leading_number<int>(parts[0]);
    if (!series) return std::nullopt;
    return Version{*series, leading_number<int>(parts[1]).value_or(0), leading_number<int>(parts[2]).value_or(0)};
  }
};

}  // namespace ibdoctor
