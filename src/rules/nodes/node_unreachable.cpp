#include <fmt/format.h>

#include "advice/cables.hpp"
#include "advice/nodes.hpp"
#include "assess/silent_ports.hpp"
#include "model/cluster.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::node_unreachable {
namespace {

constexpr std::string_view k_page = R"(
`ping` or `cluster` could not start ibdoctor on a node, or got no usable answer from it in time. That says nothing about
the node's RDMA: it may be down or frozen, refuse the login, or lack the executable.

The executable is looked for at the same path as on this node, and then on the PATH. `ping` also needs to reach one TCP
port of the far node, which the kernel picks.

A node that Slurm keeps drained on ibdoctor's word is reported under the rule that the drain's reason names, or under
this one if it names none.

In `fabric`, a port that should lead to a host has a link, and the adapter there does not answer.
)";

Finding drained(const Silence& silence) {
  const std::string_view summary = silence.drain_cause().summary;
  return {.confidence = Confidence::likely,  // it may have been repaired since
          .scope = Scope::node,
          .summary = fmt::format("the node is drained for a fault that ibdoctor found{}{}", summary.empty() ? "" : ": ",
                                 summary),
          .evidence = {{"Reason=" + silence.drain_reason, "sinfo"}},
          .effect = "Slurm starts no job on it, so it was not checked again",
          .fix = advice::repair_and_resume(),
          .confirm = "on the node: ibdoctor health"};
}

Finding explain_silence(const Silence& silence) {
  if (!silence.drain_reason.empty()) return drained(silence);
  return {
      .summary = silence.lacks_ibdoctor ? "ibdoctor is not installed on the node" : "the node gave no usable answer",
      .evidence = {{silence.why, ""}},
      .effect = "nothing is known about its RDMA",
      .fix = silence.lacks_ibdoctor ? advice::install_ibdoctor() : advice::reach_node()};
}

Findings check_fabric(const assess::Cabling& cabling) {
  const std::vector<Jack> silent = assess::SilentPorts(cabling).to_hosts;
  if (silent.empty()) return {};
  Finding finding{.severity = Severity::warning,
                  .confidence = Confidence::likely,
                  .summary = fmt::format("nothing answers behind {}, where a host belongs",
                                         in_words(map_to(silent, [&](Jack jack) { return cabling.text(jack); }))),
                  .effect = "that host cannot use the fabric",
                  .fix = advice::wake_adapter()};
  for (const Jack jack : silent) {
    finding.evidence.push_back({cabling.text(jack) + " has a link"});
    finding.cables.push_back({cabling.plug(jack)});
  }
  return {finding};
}

}  // namespace

extern const Rule k_rule{
    .id = "node-unreachable",
    .title = "A node did not answer",
    .page = k_page,
    .scope = Scope::node,
    .layer = Layer::reach,
    .check_fabric = check_fabric,
    .explain_silence = explain_silence,
};

}  // namespace ibdoctor::rules::node_unreachable
