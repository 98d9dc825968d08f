#include "logs/symptoms.hpp"

#include "model/node_set.hpp"

namespace ibdoctor::logs {
namespace {

constexpr size_t k_longest_message = 1500;
constexpr size_t k_longest_prefix = 120;
constexpr size_t k_longest_quote = 240;
constexpr size_t k_most_variants = 16;
constexpr size_t k_most_hosts = 50'000;

// Open MPI ends a help message with a line of dashes.
std::string_view rest_of_message(const Sighting& sighting) {
  return cut(sighting.text.substr(sighting.match.end, k_longest_message), "----------").first;
}

// "[node7:4312]" of Open MPI and UCX, or "node7:4312:4318 [0]" of NCCL.
std::string host_before(const Sighting& sighting) {
  static const Pattern k_marker(R"(\[{host}:(?:mpi_rank_)?\d+ ?(?::\d+ ?)*\]|\[{host}\]\[\[|\b{host}:\d+:\d+ \[\d+\])");
  const size_t start = sighting.match.start;
  const std::string_view before = sighting.text.substr(0, start);
  std::string host;
  size_t from = std::min(start, std::max(sighting.previous_end, start - std::min(start, k_longest_prefix)));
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
  return std::string(trim(text.substr(match.start, std::min(match.end - match.start, k_longest_quote))));
}

}  // namespace

std::string Sighting::detail(const std::string& name) const {
  const auto found = match.details.find(name);
  return found == match.details.end() ? "" : found->second;
}

bool Symptoms::add(const Signature& signature, const Sighting& sighting) {
  const std::string_view rest = rest_of_message(sighting);
  auto sequel = signature.then ? signature.then->find(rest) : std::nullopt;
  if (signature.then && !sequel) return false;
  auto addition = signature.maybe ? signature.maybe->find(rest) : std::nullopt;

  Details details = sighting.match.details;
  for (auto* more : {&sequel, &addition}) {
    if (*more) details.merge((*more)->details);
  }
  if (signature.from.ends_with(".txt")) details.merge(help_fields(rest));
  details.insert(signature.symptom.details.begin(), signature.symptom.details.end());
  const auto named_host = details.extract("host");
  std::string host = named_host ? named_host.mapped() : host_before(sighting);
  if (host.empty()) host = sighting.host;

  auto& variants = m_entries[signature.symptom.signature];
  if (variants.size() >= k_most_variants && !variants.contains(details)) details = variants.begin()->first;
  Entry& entry = variants.try_emplace(details, Entry{signature.symptom, sighting.place}).first->second;
  if (entry.symptom.count++ == 0 || sighting.place < entry.place) {
    entry.place = sighting.place;
    entry.offset = sighting.match.start;
    entry.symptom.details = details;
    entry.symptom.first = {quote(sighting.text, sighting.match), sighting.source};
    for (const auto* more : {&sequel, &addition}) {
      if (*more) entry.symptom.first.text += ((*more)->start > 1 ? " ... " : " ") + quote(rest, **more);
    }
  }
  if (!host.empty() && entry.hosts.size() < k_most_hosts) entry.hosts.insert(short_host(host));
  return true;
}

std::vector<Symptom> Symptoms::in_order() const {
  std::vector<const Entry*> entries;
  for (const auto& [signature, variants] : m_entries) {
    for (const auto& [details, entry] : variants) entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, {}, [](const Entry* entry) { return std::pair(entry->place, entry->offset); });
  return map_to(entries, [](const Entry* entry) {
    Symptom symptom = entry->symptom;
    symptom.hosts.assign(entry->hosts.begin(), entry->hosts.end());
    return symptom;
  });
}

}  // namespace ibdoctor::logs
