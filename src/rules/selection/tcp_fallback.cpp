#include "rules/advice.hpp"
#include "stacks/remedy.hpp"

namespace ibdoctor::rules::tcp_fallback {
namespace {

constexpr std::string_view k_page = R"(
Traffic between nodes goes over TCP. The job gives the right answer and exits 0, with a latency of tens of microseconds
instead of one or two. TCP over an IPoIB interface such as `ib0` is still TCP.

This is usually the consequence of another finding, and is then shown under it; in JSON, `caused_by` names that one.
A benchmark's latency alone is a hint, never proof.
)";

Findings check(const Case& at) {
  if (at.verdict.transport != Transport::tcp || stacks::judged_ports(at.node).empty()) return {};
  Finding finding{.severity = Severity::warning,
                  .summary = "a job across nodes would use TCP",
                  .effect = "it runs, many times slower, and says nothing"};
  finding.evidence = dropped_candidates(at.verdict);
  if (const auto remedy = stacks::find_remedy(at.node, at.settings, at.verdict)) finding.fix = remedy->fix;
  return {finding};
}

std::optional<Finding> suspect(const Case& at, const Symptom& /*symptom*/) {
  return suspicion("the job's traffic between nodes goes over TCP", "it runs, many times slower",
                   {ByHand{"find what keeps it from RDMA with " + check_in_job(at)}}, check_in_job(at));
}

}  // namespace

extern const Rule k_rule{"tcp-fallback", Scope::job, "The job runs over TCP", k_page, check, suspect};

}  // namespace ibdoctor::rules::tcp_fallback
