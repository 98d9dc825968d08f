#pragma once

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

// One instance of a signature's message.
struct Message {
  Details details{};
  std::string host{};
  std::string quote{};
  size_t end = 0;  // of all that was used
};

// Nothing if what follows the match is not that signature's.
std::optional<Message> read_message(const Signature& signature, const Sighting& sighting);

}  // namespace ibdoctor::logs
