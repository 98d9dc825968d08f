#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <re2/re2.h>

#include "logs/word_finder.hpp"

namespace ibdoctor::logs {

using Details = std::map<std::string, std::string>;

// Patterns see bytes, so that invalid UTF-8 cannot hide a message, and ignore case.
RE2::Options pattern_options();

struct Match {
  size_t start = 0;
  size_t end = 0;
  Details details{};
};

// A regular expression in which {host}, {device}, {port}, {version} and any other {name} capture a detail.
class Pattern {
 public:
  explicit Pattern(std::string_view text);

  // Happens at the first search, since a log needs few of the hundreds of patterns. Throws an Error.
  const RE2& compiled() const;

  std::optional<Match> find(std::string_view text, size_t from = 0) const;
  const std::string& expression() const { return m_expression; }

 private:
  std::string m_expression;
  mutable std::shared_ptr<const RE2> m_regex;
};

// Finds many patterns, by trying only those whose keywords are in the text.
class PatternSet {
 public:
  struct Hit : Match {
    size_t pattern = 0;
  };

  // Those from `first_minor` on are not worth a look at a long log if their keywords are short, and so common.
  PatternSet(std::vector<Pattern> patterns, size_t first_minor);

  const WordFinder& keywords() const { return *m_keywords; }

  // In the order of the text, and of the patterns where several start at one place.
  std::vector<Hit> find_all(std::string_view text) const;

 private:
  std::vector<Pattern> m_patterns;
  std::vector<std::vector<size_t>> m_patterns_by_keyword;
  std::vector<size_t> m_without_keyword;
  std::optional<WordFinder> m_keywords;
};

}  // namespace ibdoctor::logs
