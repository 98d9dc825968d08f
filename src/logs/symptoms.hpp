#pragma once

#include <set>

#include "logs/signature.hpp"

namespace ibdoctor::logs {

struct Place {
  size_t file = 0;
  std::uint64_t line = 0;

  auto operator<=>(const Place&) const = default;
};

// A piece of a log in which a pattern has matched.
struct Sighting {
  std::string_view text;  // all that is at hand, before and after the match
  const Match& match;
  size_t previous_end;  // of the last message before it
  Place place;
  std::string source;  // "job.log:17"
  std::string speaker;
  std::string host;  // as far as a prefix or a prompt has told

  std::string detail(const std::string& name) const;
};

// Counts messages, so that one from 4,000 ranks takes the room of one.
class Symptoms {
 public:
  // False if the rest of the message is not that signature's.
  bool add(const Signature& signature, const Sighting& sighting);

  std::vector<Symptom> in_order() const;

 private:
  struct Entry {
    Symptom symptom;
    Place place;
    size_t offset = 0;  // orders the messages of one line
    std::set<std::string> hosts{};
  };

  std::map<std::string, std::map<Details, Entry>> m_entries;
};

}  // namespace ibdoctor::logs
