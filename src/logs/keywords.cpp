#include "logs/keywords.hpp"

#include <cctype>

#include "util/lists.hpp"

namespace ibdoctor::logs {
namespace {

constexpr size_t k_shortest_keyword = 3;
// Shorter keywords make Vectorscan several times slower, and longer ones gain nothing.
constexpr size_t k_rare_word = 9;
constexpr size_t k_rare_phrase = 11;
constexpr size_t k_most_spellings = 48;

// Long words that solvers and training loops print on every line.
constexpr std::string_view k_everyday_words =
    "allocated: allocation allocating available: initialized initializing initialization communication communicator "
    "configuration processes: processor parameters completed: completion requested: information: iterations: "
    "execution interface: transport: selected: exceeded: application processing attempting connection directory";

bool is_rare(std::string_view word) {
  return word.size() >= k_rare_word && !has(word, " ") && !has(k_everyday_words, word);
}

// One rare word if the text has it, since wrapping cannot break that; else its longest word and some neighbours.
std::string keyword_in(const std::string& text) {
  const Strings words = split(lower(text), " ");
  if (words.empty()) return "";
  auto first = std::ranges::max_element(words, {},
                                        [](const std::string& word) { return std::pair(is_rare(word), word.size()); });
  auto end = first + 1;
  std::string keyword = *first;
  while (!is_rare(keyword) && (keyword.size() < k_rare_phrase || first + 1 == end) &&
         (end != words.end() || first != words.begin())) {
    end != words.end() ? ++end : --first;
    keyword = join({first, end}, " ");
  }
  return keyword;
}

// Of a list of alternatives, the most common decides how often the list is found. A short list is better.
std::pair<size_t, std::ptrdiff_t> rarity(const Strings& keywords) {
  size_t least = keywords.empty() ? 0 : SIZE_MAX;
  for (const std::string& keyword : keywords) {
    const size_t size = std::min(keyword.size(), has(keyword, " ") ? k_rare_phrase : k_rare_word - 1);
    least = std::min(least, is_rare(keyword) ? k_rare_phrase + keyword.size() : size < k_shortest_keyword ? 0 : size);
  }
  return {least, -std::ssize(keywords)};
}

// What is known of a part of an expression.
struct Literals {
  Strings spellings{};  // all that it can match; empty if they are too many
  Strings keywords{};
};

// Knows just enough of RE2's syntax to tell which literal text is required. RE2 itself checks the rest.
class KeywordFinder {
 public:
  explicit KeywordFinder(std::string_view expression) : m_rest(expression) {}

  // NOLINTNEXTLINE(misc-no-recursion): groups nest
  Literals alternatives() {
    Literals all;
    bool each_is_spelt = true;
    bool each_has_keyword = true;
    do {
      const Literals one = sequence();
      each_is_spelt = each_is_spelt && !one.spellings.empty();
      each_has_keyword = each_has_keyword && !one.keywords.empty();
      append(all.spellings, one.spellings);
      for (const std::string& keyword : one.keywords) add_once(all.keywords, keyword);
    } while (skip("|"));
    return {each_is_spelt ? all.spellings : Strings{}, each_has_keyword ? all.keywords : Strings{}};
  }

 private:
  Literals sequence() {  // NOLINT(misc-no-recursion)
    Strings best;
    Strings run{""};  // the spellings of the latest parts
    bool is_whole = true;
    const auto offer = [&](const Strings& texts) {
      Strings keywords;
      for (const std::string& text : texts) add_once(keywords, keyword_in(text));
      if (rarity(keywords) > rarity(best)) best = keywords;
    };
    while (!m_rest.empty() && m_rest.front() != '|' && m_rest.front() != ')') {
      const Literals part = repeated();
      if (!part.keywords.empty()) offer(part.keywords);
      if (part.spellings.size() != 1) offer(run);
      if (part.spellings.empty() || run.size() * part.spellings.size() > k_most_spellings) {
        run = {""};
        is_whole = false;
      }
      if (!part.spellings.empty()) extend(run, part.spellings);
    }
    offer(run);
    return {is_whole ? run : Strings{}, best};
  }

  static void extend(Strings& run, const Strings& endings) {
    const size_t starts = run.size();
    for (const std::string& ending : endings | std::views::drop(1)) {
      for (size_t start = 0; start < starts; ++start) run.push_back(run[start] + ending);
    }
    for (size_t start = 0; start < starts; ++start) run[start] += endings.front();
  }

  Literals repeated() {  // NOLINT(misc-no-recursion)
    Literals part = skip("(") ? group() : Literals{character()};
    const std::string_view repeat = quantifier();
    if (repeat.empty()) return part;
    if (repeat.starts_with('+') || leading_number(repeat.substr(1)) > 0U) return {{}, part.keywords};
    if (!repeat.starts_with('?') || part.spellings.empty()) return {};
    part.spellings.emplace_back();
    return {part.spellings};
  }

  Literals group() {  // NOLINT(misc-no-recursion)
    if (skip("?")) take_through(m_rest.starts_with('P') ? '>' : ':');
    Literals inner = alternatives();
    skip(")");
    return inner;
  }

  // Nothing for all that is not one literal character.
  Strings character() {
    char first = take();
    if (first == '[') return members();
    if (first == '.' || first == '^' || first == '$') return {};
    if (first != '\\') return {{first}};
    first = take();
    if (first == 'x') m_rest.remove_prefix(std::min<size_t>(2, m_rest.size()));
    if (first == 'b') return {""};
    return std::isalnum(static_cast<unsigned char>(first)) != 0 ? Strings{} : Strings{{first}};
  }

  // Of a short class such as [ _] or [-/].
  Strings members() {
    constexpr size_t k_most_members = 3;
    const std::string_view before = m_rest;
    skip("^");
    for (skip("]"); !m_rest.empty() && m_rest.front() != ']';) {
      if (take() == '\\') take();
    }
    const std::string_view listed = before.substr(0, before.size() - m_rest.size());
    skip("]");
    if (listed.size() > k_most_members || listed.starts_with('^') || has(listed, "\\") || has(trim(listed, "-"), "-"))
      return {};
    return map_to(listed, [](char member) { return std::string(1, member); });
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
  return KeywordFinder(expression).alternatives().keywords;
}

}  // namespace ibdoctor::logs
