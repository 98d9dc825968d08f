#pragma once

#include <cstring>
#include <string_view>

namespace ibdoctor {

// Like string_view::find, which is slow on a large text in which the part's first letter is common.
inline size_t find_in_large(std::string_view text, std::string_view part, size_t from = 0) {
  const std::string_view rest = text.substr(from);
  const auto* found = static_cast<const char*>(memmem(rest.data(), rest.size(), part.data(), part.size()));
  return found == nullptr ? std::string_view::npos : static_cast<size_t>(found - text.data());
}

}  // namespace ibdoctor
