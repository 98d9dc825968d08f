#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "util/text.hpp"

struct hs_database;
struct hs_scratch;

namespace ibdoctor::logs {

// Finds many words, in any case, at about the speed of reading.
class WordFinder {
 public:
  struct Found {
    size_t word = 0;  // its index
    size_t end = 0;
  };

  explicit WordFinder(const Strings& words);

  // In the order of the text.
  std::vector<Found> find_all(std::string_view text) const;

 private:
  std::vector<Found> scan(std::string_view text, size_t from, hs_scratch* scratch) const;

  std::shared_ptr<hs_database> m_database;
  std::array<std::shared_ptr<hs_scratch>, 2> m_scratches;  // one for each thread
};

}  // namespace ibdoctor::logs
