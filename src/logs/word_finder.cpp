#include "logs/word_finder.hpp"

#include <future>
#include <numeric>

#include <hs.h>

#include "util/error.hpp"
#include "util/lists.hpp"

namespace ibdoctor::logs {

WordFinder::WordFinder(const Strings& words) {
  const auto texts = map_to(words, &std::string::c_str);
  const auto lengths = map_to(words, &std::string::size);
  const std::vector<unsigned> flags(words.size(), HS_FLAG_CASELESS);
  std::vector<unsigned> ids(words.size());
  std::iota(ids.begin(), ids.end(), 0U);
  hs_database_t* database = nullptr;
  hs_compile_error_t* error = nullptr;
  if (hs_compile_lit_multi(texts.data(), flags.data(), ids.data(), lengths.data(), static_cast<unsigned>(words.size()),
                           HS_MODE_BLOCK, nullptr, &database, &error) != HS_SUCCESS) {
    const std::unique_ptr<hs_compile_error_t, decltype(&hs_free_compile_error)> owner(error, hs_free_compile_error);
    throw Error("cannot prepare the search: {}", error->message);
  }
  m_database = {database, hs_free_database};
  for (auto& own : m_scratches) {
    hs_scratch_t* scratch = nullptr;
    if (hs_alloc_scratch(database, &scratch) != HS_SUCCESS)
      throw Error("cannot prepare the search: memory is short, or this processor is too old for Vectorscan");
    own = {scratch, hs_free_scratch};
  }
}

// In a long log this is most of the work, so a second thread takes half of it.
std::vector<WordFinder::Found> WordFinder::find_all(std::string_view text) const {
  constexpr size_t k_worth_a_thread = 128U << 10U;
  const size_t middle = text.size() < k_worth_a_thread ? std::string_view::npos : text.find('\n', text.size() / 2);
  if (middle == std::string_view::npos) return scan(text, 0, m_scratches[0].get());
  auto second_half = std::async([&] { return scan(text, middle, m_scratches[1].get()); });
  std::vector<Found> found = scan(text.substr(0, middle), 0, m_scratches[0].get());
  append(found, second_half.get());
  return found;
}

std::vector<WordFinder::Found> WordFinder::scan(std::string_view text, size_t from, hs_scratch* scratch) const {
  std::vector<Found> found;
  const auto keep = [](unsigned word, unsigned long long, unsigned long long end, unsigned, void* list) {
    static_cast<std::vector<Found>*>(list)->push_back({word, end});
    return 0;
  };
  hs_scan(m_database.get(), text.data() + from, static_cast<unsigned>(text.size() - from), 0, scratch, keep, &found);
  for (Found& one : found) one.end += from;
  return found;
}

}  // namespace ibdoctor::logs
