#include "model/codec.hpp"

namespace ibdoctor::codec {

Json parse(std::string_view text) {
  constexpr size_t k_deepest_nesting = 32;
  constexpr size_t k_most_values = 1'000'000;
  constexpr size_t k_most_members = 4096;  // the library looks each one up among those before it
  // The library's own way to see the depth, a callback, makes it twice as slow.
  std::array<size_t, k_deepest_nesting + 1> members{};
  size_t depth = 0;
  size_t values = 0;
  bool in_string = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\') ++index;
    if (in_string || letter == ' ') continue;
    if ((letter == ']' || letter == '}') && depth > 0) members.at(depth--) = 0;
    if ((letter == '[' || letter == '{') && ++depth > k_deepest_nesting)
      throw Error("nested deeper than {} levels", k_deepest_nesting);
    if (letter == ',' && ++values > k_most_values) throw Error("it holds more than {} values", k_most_values);
    if (letter == ':' && ++members.at(depth) > k_most_members)
      throw Error("an object has more than {} members", k_most_members);
  }
  return Json::parse(text);
}

std::string_view cause_of(const std::exception& error) {
  const std::string_view what = error.what();
  return what.starts_with('[') ? cut(what, "] ").second : what;
}

}  // namespace ibdoctor::codec
