#pragma once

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
  std::shared_ptr<hs_database> m_database;
  std::shared_ptr<hs_scratch> m_scratch;
};

}  // namespace ibdoctor::logs
