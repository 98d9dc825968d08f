#pragma once

#include <optional>
#include <span>
#include <string_view>

#include <fmt/format.h>

#include "model/finding.hpp"
#include "model/symptom.hpp"
#include "stacks/ports.hpp"
#include "stacks/settings.hpp"

namespace ibdoctor::rules {

// One node, with what follows from its facts and what a log said about it.
struct Case {
  explicit Case(const Node& facts, std::span<const Symptom> log = {});

  const Node& node;
  std::span<const Symptom> symptoms;
  stacks::Settings settings;
  Verdict verdict;
  Ports fabric;  // the best one's active ports
  Ports best;

  std::vector<Decision> decisions(Reason reason) const;

  bool logged(std::string_view signature) const;
  std::optional<Version> version(StackKind kind) const;
};

struct Rule {
  std::string_view id;
  Scope scope;
  std::string_view title;
  std::string_view page;

  // What the facts show. It returns early whenever it cannot be sure. The id and the hosts are filled in later.
  Findings (*check)(const Case&) = nullptr;

  // The finding for a message that may have this cause, or nothing if the facts rule it out. The message's signature
  // sets the confidence and the severity, unless the facts raise the one or lower the other.
  std::optional<Finding> (*suspect)(const Case&, const Symptom&) = nullptr;
};

// Where a `suspect` function starts from.
inline Finding suspicion(std::string summary, std::string effect, Fix fix, std::string confirm) {
  return {.confidence = Confidence::possible,
          .summary = std::move(summary),
          .effect = std::move(effect),
          .fix = std::move(fix),
          .confirm = std::move(confirm)};
}

}  // namespace ibdoctor::rules
