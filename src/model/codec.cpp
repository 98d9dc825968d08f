#include "model/codec.hpp"

namespace ibdoctor::codec {

Json parse(std::string_view text) {
  constexpr int k_deepest_nesting = 32;
  // The library's own way to see the depth, a callback, makes it twice as slow.
  int depth = 0;
  bool in_string = false;
  for (size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') in_string = !in_string;
    if (letter == '\\') ++index;
    if (in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > k_deepest_nesting)
      throw Error("nested deeper than {} levels", k_deepest_nesting);
  }
  return Json::parse(text);
}

std::string_view cause_of(const std::exception& error) {
  const std::string_view what = error.what();
  return what.starts_with('[') ? cut(what, "] ").second : what;
}

}  // namespace ibdoctor::codec
