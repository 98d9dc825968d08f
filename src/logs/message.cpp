#include "logs/message.hpp"

namespace ibdoctor::logs {
namespace {

constexpr size_t k_longest_message = 1500;
constexpr size_t k_longest_prefix = 120;
constexpr size_t k_longest_quote = 240;

// Open MPI ends a help message with a line of dashes.
std::string_view rest_of_message(const Occurrence& found) {
  return cut(found.text.substr(found.match.end, k_longest_message), "----------").first;
}

// "[node7:4312]" of Open MPI and UCX, or "node7:4312:4318 [0]" of NCCL.
std::string host_before(const Occurrence& found) {
  static const Pattern k_marker(R"(\[{host}:(?:mpi_rank_)?\d+ ?(?::\d+ ?)*\]|\[{host}\]\[\[|\b{host}:\d+:\d+ \[\d+\])");
  const size_t start = found.match.start;
  const std::string_view before = found.text.substr(0, start);
  std::string host;
  size_t from = std::min(start, std::max(found.previous_end, start - std::min(start, k_longest_prefix)));
  while (auto marker = k_marker.find(before, from)) {
    host = marker->details["host"];
    from = marker->end;
  }
  return host;
}

Details help_fields(std::string_view message) {
  static const std::array k_fields{Pattern("Local host(?:name)?: {host} "),
                                   Pattern("(?:Local device|Local adapter|Device name|Device): {device} "),
                                   Pattern("Local port: {port}")};
  Details details;
  for (const Pattern& field : k_fields) {
    if (auto match = field.find(message)) details.merge(match->details);
  }
  return details;
}

std::string quote(std::string_view text, const Match& match) {
  // It starts and ends with a whole word, unless that is very long.
  constexpr size_t k_longest_word = 160;
  size_t start = match.start;
  size_t end = std::min(match.end, start + k_longest_quote);
  const auto is_inside_word = [&](size_t at) {
    return at > 0 && at < text.size() && text[at - 1] != ' ' && text[at] != ' ';
  };
  while (is_inside_word(start) && match.start - start < k_longest_word) --start;
  for (const size_t most = end + k_longest_word; is_inside_word(end) && end < most;) ++end;
  return std::string(trim(text.substr(start, end - start)));
}

}  // namespace

std::string Occurrence::detail(const std::string& name) const {
  const auto entry = match.details.find(name);
  return entry == match.details.end() ? "" : entry->second;
}

std::optional<Message> read_message(const Signature& signature, const Occurrence& found) {
  const std::string_view rest = rest_of_message(found);
  auto sequel = signature.then ? signature.then->find(rest) : std::nullopt;
  if (signature.then && !sequel) return std::nullopt;
  auto addition = signature.maybe ? signature.maybe->find(rest) : std::nullopt;

  Message message{.details = found.match.details, .quote = quote(found.text, found.match), .end = found.match.end};
  for (auto* more : {&sequel, &addition}) {
    if (!*more) continue;
    message.details.merge((*more)->details);
    // The quote ends with a whole word, so it may hold the start of what follows.
    const size_t quoted = std::min(rest.find(' '), rest.size());
    Match unquoted = **more;
    unquoted.start = std::max(unquoted.start, quoted);
    if (unquoted.start < unquoted.end)
      message.quote += (unquoted.start > quoted + 1 ? " ... " : " ") + quote(rest, unquoted);
    message.end = std::max(message.end, found.match.end + (*more)->end);
  }
  if (signature.from.ends_with(".txt")) {
    message.details.merge(help_fields(rest));
    message.end = found.match.end + rest.size();
  }
  message.details.insert(signature.symptom.details.begin(), signature.symptom.details.end());
  const auto named_host = message.details.extract("host");
  message.host = named_host ? named_host.mapped() : host_before(found);
  if (message.host.empty()) message.host = found.host;
  return message;
}

}  // namespace ibdoctor::logs
