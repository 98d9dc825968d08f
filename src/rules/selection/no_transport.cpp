#include "rules/advice.hpp"

namespace ibdoctor::rules::no_transport {
namespace {

constexpr std::string_view k_page = R"(
The model of the job's stack ends with no way to reach another node, and no other rule names a cause. The evidence is
the list of what was dropped and why, as `check --why` shows it.
)";

Findings check(const Case& at) {
  if (at.verdict.transport != Transport::fails) return {};
  return {
      {.summary = "a job across nodes would fail",
       .evidence = dropped_candidates(at.verdict),
       .effect = at.verdict.why,
       .fix = {ByHand{"see which settings are in force, and remove those that choose transports", "ibdoctor params"}}}};
}

}  // namespace

extern const Rule k_rule{"no-transport", Scope::job, "The job has no transport between nodes", k_page, check};

}  // namespace ibdoctor::rules::no_transport
