#include <fmt/format.h>

#include "advice/settings.hpp"
#include "model/traffic.hpp"
#include "rules/rule.hpp"
#include "stacks/way_to_rdma.hpp"

namespace ibdoctor::rules::tcp_fallback {
namespace {

constexpr std::string_view k_page = R"(
Traffic between nodes goes over TCP. The job gives the right answer and exits 0, with a latency of tens of microseconds
instead of one or two. TCP over an IPoIB interface such as `ib0` is still TCP.

This is usually the consequence of another finding, and is then shown under it; in JSON, `caused_by` names that one.
A benchmark's latency alone is a hint, never proof.
)";

Findings check(const Assessment& node) {
  if (node.verdict.transport != Transport::tcp || node.ports.judged.empty()) return {};
  Finding finding{.severity = Severity::warning,
                  .summary = "a job across nodes would use TCP",
                  .effect = "it runs, many times slower, and says nothing"};
  finding.evidence = node.dropped_candidates();
  if (const auto way = stacks::find_way_to_rdma(node, node.verdict)) finding.fix = way->fix;
  return {finding};
}

std::optional<Finding> suspect(const Assessment& node, const Symptom& /*symptom*/) {
  return suspicion("the job's traffic between nodes goes over TCP", "it runs, many times slower",
                   advice::find_cause_of_tcp(node), advice::check_in_job(node));
}

void explain_tcp_flow(const Flow& flow, Finding& finding) {
  if (finding.evidence.empty() && finding.fix.empty()) finding.fix = advice::start_through_run();
  finding.confidence = flow.confidence;
  const Activity& process = flow.process;
  const std::string job = process.job.empty() ? "the job" : "job " + process.job;
  // Only a process that still runs has an id.
  finding.summary = process.pid != 0 ? fmt::format("{} ({}) talks to other nodes over TCP", process.program, job)
                                     : fmt::format("{} talked to other nodes over TCP", job);
  finding.effect = "it runs, many times slower";
  finding.evidence.insert(
      finding.evidence.begin(),
      process.pid != 0    ? Evidence{fmt::format("its sockets on {} are busy", in_words(flow.via)),
                                  fmt::format("/proc/{}/fd", process.pid)}
      : !flow.via.empty() ? Evidence{fmt::format("its sockets on {} were busy", in_words(flow.via))}
                          : Evidence{"its ranks were on several nodes, and the RDMA ports carried next to nothing"});
}

}  // namespace

extern const Rule k_rule{
    .id = "tcp-fallback",
    .title = "The job runs over TCP",
    .page = k_page,
    .scope = Scope::job,
    .layer = Layer::consequence,
    .causes = Effect::tcp,
    .follows_from = {Effect::no_rdma, Effect::no_rdma_or_harm},
    .depends_on = {Topic::setting, Topic::stack},
    .check = check,
    .suspect = suspect,
    .events = {{"traffic-on-tcp", Odds::always}, {"tcp-transport-unreachable", Odds::sometimes}},
    .ruled_out_by = {Circumstance::one_node},
    .explain_tcp_flow = explain_tcp_flow,
};

}  // namespace ibdoctor::rules::tcp_fallback
