#include "logs/scanner.hpp"

#include "logs/line.hpp"
#include "util/error.hpp"

namespace ibdoctor::logs {
namespace {

constexpr size_t k_batch = 16U << 10U;
constexpr size_t k_look_ahead = 2U << 10U;
constexpr size_t k_look_behind = 256;
constexpr size_t k_longest_line = 64U << 10U;
constexpr size_t k_most_held = 8U << 20U;
constexpr size_t k_cost_of_line = 64;

std::vector<Field> all_fields() {
  std::vector<Field> fields;
  for (const auto group : {adapter_fields(), job_fields()}) fields.insert(fields.end(), group.begin(), group.end());
  return fields;
}

std::vector<Pattern> patterns_of(const std::vector<Signature>& signatures, const std::vector<Field>& fields) {
  std::vector<Pattern> patterns = map_to(signatures, &Signature::match);
  for (const Field& field : fields) patterns.emplace_back(field.pattern);
  return patterns;
}

void require_text(std::string_view start, const std::string& name) {
  constexpr auto k_formats = std::to_array<std::pair<std::string_view, const char*>>({
      {"\xff\xfe", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
      {"\xfe\xff", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
      {"PK\x03\x04", "a zip archive or an office document; give the log that it holds"},
      {"BZh9", "a bzip2 archive; pipe it through bzcat"},
      {"\xfd"
       "7zXZ",
       "an xz archive; pipe it through xzcat"},
      {"\x28\xb5\x2f\xfd", "a zstd archive; pipe it through zstdcat"},
      {"\177ELF", "a program or a core dump, not a log"},
      {"%PDF-", "a PDF; convert it with pdftotext"},
      {"\x89PNG", "a picture; give the text itself"},
      {"\xff\xd8\xff", "a picture; give the text itself"},
  });
  for (const auto& [magic, what] : k_formats) {
    if (start.starts_with(magic)) throw Error("{} is {}", name, what);
  }
}

}  // namespace

Scanner::Scanner(std::vector<Signature> signatures)
    : m_signatures(std::move(signatures)), m_fields(all_fields()), m_patterns(patterns_of(m_signatures, m_fields)) {}

void Scanner::begin_file(const std::string& name) {
  m_name = name;
  m_place = {m_place.file + 1, 1};
  m_started = false;
  m_blank = true;
  m_pastes.current_host.clear();
}

void Scanner::feed(std::string_view bytes) {
  if (!std::exchange(m_started, true)) require_text(bytes, m_name);
  while (!bytes.empty()) {
    const size_t end = std::min({bytes.find_first_of("\r\n"), bytes.size(), k_longest_line});
    m_unfinished_line += bytes.substr(0, end);
    bytes.remove_prefix(end);
    if (bytes.starts_with('\n') || bytes.starts_with('\r')) {
      take_line(std::exchange(m_unfinished_line, ""));
      if (bytes.front() == '\n') ++m_place.line;
      bytes.remove_prefix(1);
    } else if (m_unfinished_line.size() >= k_longest_line) {
      const size_t words = std::min(m_unfinished_line.rfind(' '), m_unfinished_line.size() - 1) + 1;
      take_line(std::string_view(m_unfinished_line).substr(0, words));
      m_unfinished_line.erase(0, words);
    }
  }
}

void Scanner::end_file() {
  take_line(std::exchange(m_unfinished_line, ""));
  search_all();
  if (m_blank) throw Error("{} is empty", m_name);
}

Reading Scanner::reading() const {
  Reading reading = m_pastes.reading();
  reading.symptoms = m_symptoms.in_order();
  return reading;
}

void Scanner::take_line(std::string_view raw) {
  const Line line = clean_line(raw);
  m_blank = m_blank && trim(raw).empty();
  if (line.text.empty()) return;
  Speech& speech = m_speeches[line.speaker];
  speech.host = line.host;
  speech.lines[speech.text.size()] = m_place.line;
  speech.text += line.text + " ";
  m_held += line.text.size() + k_cost_of_line;
  if (speech.text.size() > k_batch) search(line.speaker, speech, speech.text.size() - k_look_ahead);
  if (m_held > k_most_held) search_all();
}

// Deals with all that starts before `limit`, and forgets that text.
void Scanner::search(const std::string& speaker, Speech& speech, size_t limit) {
  const Match* last_message = nullptr;
  const auto hits = m_patterns.find_all(speech.text);
  for (const PatternSet::Hit& hit : hits) {
    if (hit.start < speech.done || hit.start >= limit) continue;
    const Place place{m_place.file, std::prev(speech.lines.upper_bound(hit.start))->second};
    const Sighting sighting{speech.text,
                            hit,
                            last_message != nullptr ? last_message->end : 0,
                            place,
                            fmt::format("{}:{}", m_name, place.line),
                            speaker,
                            speech.host.empty() ? m_pastes.current_host : speech.host};
    if (hit.pattern >= m_signatures.size()) {
      m_fields[hit.pattern - m_signatures.size()].take(m_pastes, sighting);
    } else if ((last_message == nullptr || last_message->start != hit.start) &&
               m_symptoms.add(m_signatures[hit.pattern], sighting)) {
      last_message = &hit;
    }
  }
  const size_t forgotten = limit - std::min(limit, k_look_behind);
  Speech rest{speech.host, speech.text.substr(forgotten), {}, limit - forgotten};
  for (const auto& [offset, line] : speech.lines) rest.lines[offset - std::min(offset, forgotten)] = line;
  m_held -= std::min(m_held, forgotten + (speech.lines.size() - rest.lines.size()) * k_cost_of_line);
  speech = std::move(rest);
}

void Scanner::search_all() {
  for (auto& [speaker, speech] : m_speeches) search(speaker, speech, speech.text.size());
  m_speeches.clear();
  m_held = 0;
}

}  // namespace ibdoctor::logs
