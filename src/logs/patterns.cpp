#include "logs/patterns.hpp"

#include <algorithm>

#include "util/error.hpp"

namespace ibdoctor::logs {
namespace {

std::string expand_placeholders(std::string_view text) {
  static const RE2 k_other(R"(\{([a-z_]+)\})");
  std::string expression(text);
  RE2::GlobalReplace(&expression, R"(\{host\})", R"((?P<host>[a-z0-9](?:[a-z0-9_.-]*[a-z0-9])?))");
  RE2::GlobalReplace(&expression, R"(\{device\})", R"((?P<device>[a-z][a-z0-9_]*))");
  RE2::GlobalReplace(&expression, R"(\{port\})", R"((?P<port>[0-9]+))");
  RE2::GlobalReplace(&expression, R"(\{version\})", R"((?P<version>[0-9]+[.][0-9]+[.][0-9]+))");
  RE2::GlobalReplace(&expression, k_other, R"((?P<\1>[^ ]+))");
  return expression;
}

}  // namespace

RE2::Options pattern_options() {
  RE2::Options options(RE2::Latin1);
  options.set_case_sensitive(false);
  options.set_log_errors(false);
  return options;
}

Pattern::Pattern(std::string_view text) : m_regex(std::make_shared<RE2>(expand_placeholders(text), pattern_options())) {
  if (!m_regex->ok()) throw Error("bad pattern '{}': {}", text, m_regex->error());
}

std::optional<Match> Pattern::find(std::string_view text, size_t from) const {
  std::vector<re2::StringPiece> groups(static_cast<size_t>(m_regex->NumberOfCapturingGroups()) + 1);
  if (!m_regex->Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, groups.data(),
                      static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  const auto start = static_cast<size_t>(groups[0].data() - text.data());
  Match match{start, start + groups[0].size()};
  for (const auto& [index, name] : m_regex->CapturingGroupNames()) {
    const re2::StringPiece group = groups[static_cast<size_t>(index)];
    if (!group.empty()) match.details[name] = std::string(group.data(), group.size());
  }
  return match;
}

PatternSet::PatternSet(std::vector<Pattern> patterns)
    : m_patterns(std::move(patterns)), m_set(pattern_options(), RE2::UNANCHORED) {
  for (const Pattern& pattern : m_patterns) m_set.Add(pattern.expression(), nullptr);
  if (!m_set.Compile()) throw Error("the signatures are too many to compile");
}

std::vector<PatternSet::Hit> PatternSet::find_all(std::string_view text) const {
  std::vector<int> present;
  m_set.Match({text.data(), text.size()}, &present);
  std::vector<Hit> hits;
  for (const int index : present) {
    const auto pattern = static_cast<size_t>(index);
    for (size_t from = 0; from < text.size();) {
      auto match = m_patterns[pattern].find(text, from);
      if (!match) break;
      from = std::max(match->end, match->start + 1);
      hits.push_back({std::move(*match), pattern});
    }
  }
  std::ranges::sort(hits, {}, [](const Hit& hit) { return std::pair(hit.start, hit.pattern); });
  return hits;
}

}  // namespace ibdoctor::logs
