#pragma once

#include <optional>
#include <string_view>

#include "util/text.hpp"

namespace ibdoctor {

// An enum has public names if a function `names_of(Enum)` returns them, in order and separated by blanks.
template <typename Enum>
concept NamedEnum = requires(Enum value) { names_of(value); };

template <NamedEnum Enum>
const Strings& all_names() {
  static const Strings k_names = split(names_of(Enum{}));
  return k_names;
}

template <NamedEnum Enum>
const std::string& name_of(Enum value) {
  return all_names<Enum>().at(static_cast<size_t>(value));
}

template <NamedEnum Enum>
std::optional<Enum> from_name(std::string_view name) {
  const Strings& names = all_names<Enum>();
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace ibdoctor
