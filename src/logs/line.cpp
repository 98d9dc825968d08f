#include "logs/line.hpp"

#include <re2/re2.h>

#include "logs/patterns.hpp"
#include "util/text.hpp"

namespace ibdoctor::logs {
namespace {

// The length of the colour code, or other terminal sequence, that starts the text.
size_t escape_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 1;
  const size_t final_letter = text.find_first_not_of("0123456789;?", 2);
  return final_letter == std::string_view::npos ? text.size() : final_letter + 1;
}

std::string plain_words(std::string_view raw) {
  std::string text;
  text.reserve(raw.size());
  while (!raw.empty()) {
    const auto byte = static_cast<unsigned char>(raw.front());
    const bool no_break_space = byte == 0xc2 && raw.starts_with("\xc2\xa0");
    size_t length = no_break_space ? 2 : 1;
    if (byte == 0x1b) {
      length = escape_length(raw);
    } else if (byte == 0xef && raw.starts_with("\xef\xbb\xbf")) {
      length = 3;
    } else if (byte > ' ' && !no_break_space) {
      text += raw.front();
    } else if (byte != 0 && !text.empty() && text.back() != ' ') {
      text += ' ';
    }
    raw.remove_prefix(length);
  }
  return text;
}

}  // namespace

Line clean_line(std::string_view raw) {
  static const RE2 k_quote(R"((?:>+ ?|#{2,} )+)", pattern_options());
  // srun -l, mpirun --tag-output, then pdsh. A host's name needs a digit, or every "Key: value" would have one.
  static const RE2 k_speaker(R"((\d+): |\[(\d+,\d+)\]<std(?:out|err)>: ?|([a-z][a-z.-]*\d[a-z0-9.-]*): )",
                             pattern_options());
  const std::string words = plain_words(raw) + " ";
  re2::StringPiece rest(words);
  RE2::Consume(&rest, k_quote);
  Line line;
  std::string rank;
  if (RE2::Consume(&rest, k_speaker, &line.speaker, &rank, &line.host)) line.speaker += rank + line.host;
  line.text = trim({rest.data(), rest.size()}, " \\");
  return line;
}

}  // namespace ibdoctor::logs
