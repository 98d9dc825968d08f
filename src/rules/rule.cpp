#include "rules/rule.hpp"

#include "stacks/predict.hpp"

namespace ibdoctor::rules {

Case::Case(const Node& facts, std::span<const Symptom> log)
    : node(facts),
      symptoms(log),
      settings(facts),
      verdict(stacks::predict(facts, settings)),
      fabric(stacks::best_fabric(facts)),
      best(stacks::best_ports(facts)) {}

std::vector<Decision> Case::decisions(Reason reason) const {
  return filter(verdict.decisions, [&](const Decision& decision) { return decision.reason == reason; });
}

bool Case::logged(std::string_view signature) const {
  return std::ranges::any_of(symptoms,
                             [&](const Symptom& symptom) { return symptom.signature.starts_with(signature); });
}

std::optional<Version> Case::version(StackKind kind) const {
  const Stack* stack = node.stack(kind);
  return stack != nullptr ? stack->release() : std::nullopt;
}

}  // namespace ibdoctor::rules
