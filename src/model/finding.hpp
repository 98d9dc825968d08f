#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/fix.hpp"
#include "model/system.hpp"
#include "util/time.hpp"

namespace ibdoctor {

enum class Severity { note, warning, error };
constexpr auto names_of(Severity) {
  return "note warning error";
}

enum class Confidence { possible, likely, certain };
constexpr auto names_of(Confidence) {
  return "possible likely certain";
}

// Whose fault it is.
enum class Scope { node, fabric, job };
constexpr auto names_of(Scope) {
  return "node fabric job";
}

// One end of a cable in a fabric.
struct Plug {
  size_t device = 0;  // its index in the subnet
  std::string name{};
  std::string guid{};
  int port = 0;           // 0 if it is not known, or the whole device is meant
  bool is_empty = false;  // the cable belongs here, and is missing
};

struct Finding {
  std::string id{};
  Severity severity = Severity::error;
  Confidence confidence = Confidence::certain;
  std::optional<Scope> scope{};  // a rule sets it only to depart from its usual one
  Strings hosts{};
  std::string summary{};
  std::vector<Evidence> evidence{};
  std::string effect{};
  Fix fix{};
  std::string confirm{};      // the command that settles a finding that is not certain
  std::string caused_by{};    // the id of the finding that this one follows from
  bool stands_alone = false;  // it remains when all other faults are mended, so it follows from none of them
  std::string meaning{};      // of the log's message
  std::uint64_t count = 0;    // how often a log showed it
  double support = 0;         // how much of a log it would account for, if it is only possible
  // 0 if the facts show it directly. It counts up for those that other faults had hidden, or that messages point to.
  size_t discovery = 0;

  std::vector<std::vector<Plug>> cables{};  // each with its ends, of which one may be unknown

  // For what has happened in the past.
  std::optional<Period> period{};
  Strings jobs{};  // those that ran there at the time
};

using Findings = std::vector<Finding>;

}  // namespace ibdoctor
