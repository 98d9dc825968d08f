#pragma once

#include <fmt/format.h>

#include "util/text.hpp"

namespace ibdoctor::report {

// Markup. Any other argument of `markup` is text, and is escaped.
struct Html {
  std::string text;

  Html& operator+=(const Html& more) {
    text += more.text;
    return *this;
  }
};

inline const std::string& escaped(const Html& html) {
  return html.text;
}

template <typename Value>
std::string escaped(const Value& value) {
  std::string safe;
  for (const char letter : printable(fmt::to_string(value))) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

template <typename... Values>
Html markup(std::string_view pattern, const Values&... values) {
  return {fmt::format(fmt::runtime(pattern), escaped(values)...)};
}

template <typename Range, typename Function>
Html each(const Range& range, Function function) {
  Html all;
  for (const auto& element : range) all += function(element);
  return all;
}

}  // namespace ibdoctor::report
