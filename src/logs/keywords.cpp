#include "logs/keywords.hpp"

#include <cctype>

#include "util/lists.hpp"

namespace ibdoctor::logs {
namespace {

constexpr size_t k_shortest_keyword = 3;
constexpr size_t k_longest_keyword = 24;

// What solvers and training loops print on every line, and what all UCX or NCCL lines share.
constexpr std::string_view k_everyday_words =
    "error: errors failed: failure warning: memory: allocated: allocation allocating available: initialized "
    "initializing initialization communication communicator configuration processes: processor parameter "
    "completed: completion requested: information: iteration: timestep: status: state: rate: number: maximum minimum "
    "bytes times size: total: value: device: cannot could unable using found invalid. limit: time: rank: the and not "
    "for with from port: info: nccl ucx mpi system: network interface: transport: selected: exceeded: connect";

// Of a list of alternatives, the most common word decides how often the list is found.
size_t rarity(const Strings& words) {
  size_t least = words.empty() ? 0 : SIZE_MAX;
  for (const std::string& word : words) {
    const bool is_name = word.find_first_of("_(/") != std::string::npos;
    const size_t score = word.size() < k_shortest_keyword ? 0
                         : has(k_everyday_words, word)    ? word.size()
                                                          : 3 * word.size() + (is_name ? 9 : 0);
    least = std::min(least, score);
  }
  return least;
}

// Knows just enough of RE2's syntax to tell which literal text is required. RE2 itself checks the rest.
class KeywordFinder {
 public:
  explicit KeywordFinder(std::string_view expression) : m_rest(expression) {}

  // NOLINTNEXTLINE(misc-no-recursion): groups nest, as deep as an expression's length allows
  Strings alternatives() {
    Strings all;
    bool each_has_one = true;
    do {
      const Strings words = sequence();
      each_has_one = each_has_one && rarity(words) > 0;
      for (const std::string& word : words) add_once(all, word);
    } while (skip("|"));
    return each_has_one ? all : Strings{};
  }

 private:
  Strings sequence() {  // NOLINT(misc-no-recursion)
    Strings best;
    std::string word;
    const auto offer = [&](Strings words) {
      if (rarity(words) > rarity(best)) best = std::move(words);
    };
    while (!m_rest.empty() && m_rest.front() != '|' && m_rest.front() != ')') {
      const bool is_group = skip("(");
      const Strings inner = is_group ? group() : Strings{};
      const char letter = is_group ? ' ' : character();
      const std::string_view repeat = quantifier();
      const bool required = repeat.empty() || repeat.starts_with('+') || leading_number(repeat.substr(1)) > 0U;
      if (required) offer(inner);
      if (required && letter != ' ' && word.size() < k_longest_keyword) word += letter;
      if (letter == ' ' || !repeat.empty()) offer({lower(std::exchange(word, ""))});
    }
    offer({lower(word)});
    return best;
  }

  Strings group() {  // NOLINT(misc-no-recursion)
    if (skip("?")) take_through(m_rest.starts_with('P') ? '>' : ':');
    Strings words = alternatives();
    skip(")");
    return words;
  }

  // A blank for all that is not one literal character.
  char character() {
    const char first = take();
    if (first == '\\') {
      const char escaped = take();
      if (escaped == 'x') m_rest.remove_prefix(std::min<size_t>(2, m_rest.size()));
      return std::isalnum(static_cast<unsigned char>(escaped)) != 0 ? ' ' : escaped;
    }
    if (first == '[') {
      skip("^");
      for (skip("]"); !m_rest.empty() && !skip("]");) {
        if (take() == '\\') take();
      }
    }
    return has("[.^$", std::string(1, first)) ? ' ' : first;
  }

  std::string_view quantifier() {
    const std::string_view before = m_rest;
    if (skip("{")) take_through('}');
    while (skip("?") || skip("*") || skip("+")) {
    }
    return before.substr(0, before.size() - m_rest.size());
  }

  char take() { return m_rest.empty() ? ' ' : std::exchange(m_rest, m_rest.substr(1)).front(); }
  void take_through(char last) { m_rest = cut(m_rest, {&last, 1}).second; }

  bool skip(std::string_view text) {
    const bool is_next = m_rest.starts_with(text);
    if (is_next) m_rest.remove_prefix(text.size());
    return is_next;
  }

  std::string_view m_rest;
};

}  // namespace

Strings keywords_of(std::string_view expression) {
  return KeywordFinder(expression).alternatives();
}

}  // namespace ibdoctor::logs
