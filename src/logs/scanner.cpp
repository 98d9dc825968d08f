#include "logs/scanner.hpp"

#include "logs/line.hpp"
#include "util/error.hpp"

namespace ibdoctor::logs {
namespace {

constexpr size_t k_batch = 16U << 10U;
constexpr size_t k_waiting_lines = 64;
constexpr size_t k_look_ahead = 2U << 10U;
constexpr size_t k_look_behind = 256;
constexpr size_t k_longest_repeated_line = 1000;
constexpr size_t k_most_held = 8U << 20U;
constexpr size_t k_cost_of_line = 160;
// A program's own signature may begin a little after the verbs call that its message names.
constexpr size_t k_same_message = 60;

void require_text(std::string_view start, const std::string& name) {
  constexpr auto k_formats = std::to_array<std::pair<std::string_view, const char*>>({
      {"\xff\xfe", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
      {"\xfe\xff", "UTF-16 text; convert it with iconv -f UTF-16 -t UTF-8"},
      {"PK\x03\x04", "a zip archive or an office document; give the log that it holds"},
      {"7z\xbc\xaf", "a 7-Zip archive; give the log that it holds"},
      {"Rar!\x1a", "a RAR archive; give the log that it holds"},
      {"\x04\x22\x4d\x18", "an LZ4 archive; pipe it through lz4cat"},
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
  constexpr size_t k_tar_magic = 257;
  if (start.size() > k_tar_magic && start.substr(k_tar_magic).starts_with("ustar") && start[k_tar_magic - 1] == '\0')
    throw Error("{} is a tar archive; unpack it, and give the logs that it holds", name);
  const std::string_view sample = start.substr(0, 200);
  const auto nuls = static_cast<size_t>(std::ranges::count(sample, '\0'));
  if (nuls > 2 && nuls == sample.size() / 2 && !has(sample, {"\0\0", 2}))
    throw Error("{} is UTF-16 text; convert it with iconv -f UTF-16{} -t UTF-8", name, sample[0] == '\0' ? "BE" : "LE");
}

size_t end_before(const std::map<size_t, size_t>& ends_by_start, size_t place) {
  const auto next = ends_by_start.lower_bound(place);
  return next == ends_by_start.begin() ? 0 : std::prev(next)->second;
}

}  // namespace

void Scanner::begin_file(const std::string& name) {
  m_name = name;
  ++m_file;
  m_started = false;
  m_blank = true;
  m_pastes.current_host.clear();
  m_prefixes.emplace(m_vocabulary.patterns);
  m_filter.emplace(m_vocabulary.patterns.keywords(), static_cast<LineFilter::Reader&>(*this));
}

void Scanner::feed(std::string_view bytes) {
  if (!std::exchange(m_started, true)) require_text(bytes, m_name);
  m_blank = m_blank && trim(bytes).empty();
  m_filter->feed(bytes);
}

bool Scanner::end_file() {
  m_filter->finish();
  pass_on_lines();
  search_all();
  return !m_blank;
}

Reading Scanner::reading() const {
  Reading reading = m_pastes.reading();
  std::vector<Symptom> symptoms = m_symptoms.in_order(m_pastes.launches());
  reading.circumstances.insert(m_circumstances.begin(), m_circumstances.end());
  // It is not known which of several runs has finished.
  if (m_file > 1 || m_pastes.launches().size() > 1) reading.circumstances.erase(Circumstance::finished);
  append(symptoms, reading.symptoms);
  reading.symptoms = std::move(symptoms);
  return reading;
}

Strings Scanner::limits_reached() const {
  Strings remarks = m_symptoms.bounds.remarks();
  for (const std::string& remark : m_pastes.bounds.remarks()) add_once(remarks, remark);
  return remarks;
}

LineFilter::LineKind Scanner::classify(std::string_view line) {
  return m_filter->is_past_start() ? m_repeats.apply(line, m_symptoms) : LineFilter::LineKind::must_read;
}

void Scanner::read(std::string_view raw, std::uint64_t number) {
  const auto record = text_of_record(raw);
  Line line = clean_line(record ? *record : raw);
  if (line.text.empty()) return;
  m_waiting.push_back(std::move(line));
  m_origins.push_back({0, number, std::string(raw.size() > k_longest_repeated_line ? "" : raw)});
  if (m_waiting.size() >= k_waiting_lines || raw.size() > k_batch) pass_on_lines();
}

void Scanner::pass_on_lines() {
  m_prefixes->strip(m_waiting);
  for (size_t index = 0; index < m_waiting.size(); ++index) {
    if (!m_waiting[index].text.empty()) add_to_stream(m_waiting[index], std::move(m_origins[index]));
  }
  m_waiting.clear();
  m_origins.clear();
}

void Scanner::add_to_stream(const Line& line, StreamLine origin) {
  Stream& stream = m_streams[line.writer];
  stream.host = line.host;
  origin.offset = stream.text.size();
  stream.lines.push_back(std::move(origin));
  stream.text += line.text + " ";
  m_held += 2 * line.text.size() + k_cost_of_line;
  if (stream.text.size() > k_batch) search(line.writer, stream, stream.text.size() - k_look_ahead);
  if (m_held > k_most_held) search_all();
}

// Deals with all that starts before `limit`.
void Scanner::search(const std::string& writer, Stream& stream, size_t limit) {
  const std::vector<Signature>& signatures = m_vocabulary.signatures;
  m_vocabulary.clues.search(stream.text, m_circumstances);
  auto hits = m_vocabulary.patterns.find_all(stream.text);
  std::ranges::stable_partition(hits, [&](const PatternSet::Hit& hit) {
    return hit.pattern >= signatures.size() || !signatures[hit.pattern].symptom.generic;
  });
  std::map<size_t, size_t> messages;  // from where to where their key phrases are
  std::map<size_t, size_t> endings;
  for (const PatternSet::Hit& hit : hits) {
    const auto next = messages.lower_bound(hit.start);
    const size_t previous_end = std::max(end_before(messages, hit.start), end_before(endings, hit.start));
    const Position place{m_file, stream.line_at(hit.start)->number};
    const Occurrence found{stream.text,
                           hit,
                           previous_end,
                           place,
                           fmt::format("{}:{}", m_name, place.line),
                           writer,
                           stream.host.empty() ? m_pastes.current_host : stream.host};
    const bool is_due = hit.start >= stream.done && hit.start < limit;
    if (hit.pattern >= signatures.size()) {
      if (is_due) take_field(m_vocabulary.fields[hit.pattern - signatures.size()], found, stream);
      continue;
    }
    const Signature& signature = signatures[hit.pattern];
    const size_t claim = signature.symptom.generic ? hit.end + k_same_message : hit.start + 1;
    if ((next != messages.end() && next->first < claim) || previous_end > hit.start || endings.contains(hit.start))
      continue;
    const auto message = read_message(signature, found);
    // That the job has ended says nothing about the verbs call in the line before.
    const bool is_only_the_end = signature.symptom.cascade && signature.symptom.event.empty();
    if (message) (is_only_the_end ? endings : messages)[hit.start] = hit.end;
    if (is_due) take_message(signature, message, found, stream);
  }
  forget(stream, limit);
}

void Scanner::take_field(const Field& field, const Occurrence& found, Stream& stream) {
  field.take(m_pastes, found);
  if (!field.minor) stream.mark(found.match.start, found.match.end, nullptr, "");
}

// Without a message, the same line may still begin one where other lines follow it.
void Scanner::take_message(const Signature& signature, const std::optional<Message>& message, const Occurrence& found,
                           Stream& stream) {
  const size_t start = found.match.start;
  if (message) return stream.mark(start, message->end, &m_symptoms.add(signature, *message, found), message->host);
  stream.line_at(start)->may_begin_message = true;
}

void Scanner::forget(Stream& stream, size_t limit) {
  const size_t cost = stream.cost();
  const auto unfinished = limit < stream.text.size() ? stream.line_at(limit) : stream.lines.end();
  for (StreamLine& line : std::ranges::subrange(stream.lines.begin(), unfinished)) {
    // What follows an error only refines it, and floods of errors must stay quick.
    const bool is_error = line.meaning.symptom != nullptr && line.meaning.symptom->symptom.severity == Severity::error;
    if (line.may_begin_message && !is_error) line.meaning.stands_alone = false;
    if (!line.raw.empty()) m_repeats.learn(std::exchange(line.raw, ""), line.meaning);
  }
  const size_t forgotten = limit - std::min(limit, k_look_behind);
  stream.lines.erase(stream.lines.begin(), stream.line_at(forgotten));
  for (StreamLine& line : stream.lines) line.offset -= std::min(line.offset, forgotten);
  stream.text = stream.text.substr(forgotten);
  stream.done = limit - forgotten;
  m_held -= std::min(m_held, cost - stream.cost());
}

void Scanner::search_all() {
  for (auto& [writer, stream] : m_streams) search(writer, stream, stream.text.size());
  m_streams.clear();
  m_held = 0;
}

std::vector<Scanner::StreamLine>::iterator Scanner::Stream::line_at(size_t offset) {
  return std::prev(std::ranges::upper_bound(lines, offset, {}, &StreamLine::offset));
}

void Scanner::Stream::mark(size_t start, size_t end, Symptoms::Entry* symptom, const std::string& host_named) {
  const auto first = line_at(start);
  const auto last = line_at(end - 1);
  const size_t host_start = first->raw.find(host_named);
  if (first == last && symptom != nullptr && first->meaning == Repeats::Meaning{} && host_start != std::string::npos) {
    first->meaning = {true, symptom, host_start, host_named.size()};
    return;
  }
  for (StreamLine& line : std::ranges::subrange(first, last + 1)) line.meaning.stands_alone = false;
}

size_t Scanner::Stream::cost() const {
  return 2 * text.size() + lines.size() * k_cost_of_line;
}

}  // namespace ibdoctor::logs
