#include "model/codec.hpp"

namespace ibdoctor::codec {
namespace {

// Whether the text starts with one of U+EF80 to U+EFFF.
bool starts_with_escape(std::string_view text) {
  return (text.starts_with("\xee\xbe") || text.starts_with("\xee\xbf")) && utf8_length(text) == 3;
}

}  // namespace

std::string escape_bytes(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    // A private character that was there already is escaped too, so that it comes back as itself.
    const size_t length = starts_with_escape(bytes) ? 0 : utf8_length(bytes);
    if (length > 0) {
      text += bytes.substr(0, length);
    } else {
      const auto byte = static_cast<unsigned char>(bytes[0]);
      text += byte < 0xc0 ? "\xee\xbe" : "\xee\xbf";
      text += static_cast<char>(byte & 0xbfU);
    }
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string restore_bytes(std::string_view text) {
  std::string bytes;
  for (size_t start = text.find('\xee'); start != std::string_view::npos; start = text.find('\xee')) {
    bytes += text.substr(0, start);
    text.remove_prefix(start);
    const bool is_escape = starts_with_escape(text);
    bytes +=
        is_escape ? static_cast<char>(static_cast<unsigned char>(text[2]) | (text[1] == '\xbf' ? 0x40U : 0U)) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return bytes.append(text);
}

}  // namespace ibdoctor::codec
