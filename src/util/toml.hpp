#pragma once

// toml++ 3.1 asserts that a key follows each "[", and with NDEBUG has Clang assume so, before it reports that none
// does.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include "util/error.hpp"
#include "util/text.hpp"

namespace ibdoctor {

// Throws an Error that names the file and the line.
inline toml::table parse_toml(std::string_view bytes, std::string_view name) try {
  // The library limits the nesting of values, but overflows its stack on that of a key such as "a.b.c".
  constexpr int k_most_key_parts = 256;
  const std::string_view text = utf8_text(bytes, name);
  int parts = 0;
  char previous = 0;
  for (const char letter : text) {
    if (letter == '\n' || letter == ',') parts = 0;
    if (letter == '.' && previous != '.' && ++parts > k_most_key_parts)
      throw Error("{}: a key is nested deeper than {} levels", name, k_most_key_parts);
    previous = letter;
  }
  return toml::parse(text);
} catch (const toml::parse_error& error) {
  throw Error("{}:{}: {}", name, error.source().begin.line, error.description());
}

}  // namespace ibdoctor
