#include <fmt/format.h>

#include "advice/links.hpp"
#include "model/ping.hpp"
#include "ports/slots.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::bandwidth_low {
namespace {

constexpr std::string_view k_page = R"(
A pasted table of perftest, the OSU benchmarks or nccl-tests reaches less than half of the link's rate with large
messages. The rate must be in the input too, as from `ibstat`. A table of nccl-tests counts only if it ran on several
nodes. The usual causes are a narrow PCIe link, a job that runs over TCP, and a process far from the adapter.

`ping` and `cluster --ping` judge each pair of ports by itself, so a fabric that is slow throughout is found too.

| A pair | Is a warning |
|---|---|
| Reaches under half of what the slower link and the slower PCIe slot allow | likely. Software RDMA has no such rate |
| Misses `min_gbps` or `max_latency_us` of either node's site file | certain |
| Takes over 1 ms even for its fastest small message, or 10 ms on software RDMA | likely, unless `max_latency_us` is set |
)";

Findings check(const Assessment& node) {
  return map_to(filter(node.log.measurements, &Measurement::is_low), [](const Measurement& measured) {
    return Finding{.severity = Severity::warning,
                   .confidence = Confidence::likely,
                   .summary = fmt::format("{} reaches {:.3g} Gb/s on a link of {:g} Gb/s", measured.tool, measured.gbps,
                                          *measured.link_gbps),
                   .evidence = {measured.evidence},
                   .effect = "jobs get only a part of the link's speed",
                   .fix = advice::find_bottleneck(),
                   .confirm = "ibdoctor ping THE-OTHER-NODE"};
  });
}

struct Bound {
  double value = 0;
  std::string reason{};
};

// What the hardware at one end allows. InfiniBand before FDR spends a fifth of its stated rate on coding.
std::optional<Bound> ceiling_at(const Host& host, PortRef port) {
  if (ports::family_of(*port.adapter).is_software || !(port->gbps > 0)) return std::nullopt;
  const bool is_coded = port->link == Link::infiniband && port->lanes && *port->gbps <= 10 * *port->lanes;
  Bound link{*port->gbps * (is_coded ? 0.8 : 1), "the link of " + host.name};
  const auto& pci = port.adapter->pci;
  if (!pci || pci->virtual_function || !ports::is_known(pci->current)) return link;
  const Bound slot{ports::payload_gbps(host, *port.adapter), "the PCIe slot of " + host.name};
  return slot.value < link.value ? slot : link;
}

std::optional<Finding> judge_speed(const Ping& ping, const Speed& speed) {
  Finding finding{.severity = Severity::warning, .confidence = Confidence::likely};
  std::optional<Bound> ceiling;
  bool is_software = false;
  bool has_own_latency = false;
  for (const Side side : k_sides) {
    const Node& node = ping.nodes[side];
    const auto port = find_port(node.host, speed.ports[side]);
    if (!port) return std::nullopt;
    finding.hosts.push_back(node.host.name);
    is_software = is_software || ports::family_of(*port->adapter).is_software;
    has_own_latency = has_own_latency || node.site.most_latency_us;
    if (const auto own = ceiling_at(node.host, *port); own && (!ceiling || own->value < ceiling->value)) ceiling = own;
    if (node.site.least_gbps > speed.gbps)
      add_once(finding.evidence, Evidence{fmt::format("min_gbps is {:g}", *node.site.least_gbps), node.site.source});
    if (node.site.most_latency_us && speed.latency.median > *node.site.most_latency_us)
      add_once(finding.evidence,
               Evidence{fmt::format("max_latency_us is {:g}", *node.site.most_latency_us), node.site.source});
  }
  if (!finding.evidence.empty()) finding.confidence = Confidence::certain;
  if (ceiling && !is_software && speed.gbps < ceiling->value / 2)
    finding.evidence.push_back({fmt::format("{} allows {:.3g} Gb/s", ceiling->reason, ceiling->value)});
  if (!has_own_latency && speed.latency.least > (is_software ? 10'000 : 1000))
    finding.evidence.push_back({fmt::format("even the fastest message took {:.3g} ms", speed.latency.least / 1000)});
  if (finding.evidence.empty()) return std::nullopt;
  finding.summary =
      fmt::format("{} of {} and {} of {} reach only {:.3g} Gb/s, with a latency of {:.1f} us", speed.ports.near,
                  finding.hosts[0], speed.ports.far, finding.hosts[1], speed.gbps, speed.latency.median);
  finding.effect = "jobs get only a part of the link's speed";
  finding.fix = advice::find_other_load();
  finding.confirm =
      fmt::format("on {}: ibdoctor ping {}, while no job runs", finding.hosts[0], shell_word(finding.hosts[1]));
  finding.scope = Scope::fabric;
  return finding;
}

Findings check_speeds(const Ping& ping) {
  Findings findings;
  for (const Speed& speed : ping.speeds) {
    if (const auto finding = judge_speed(ping, speed)) findings.push_back(*finding);
  }
  return findings;
}

}  // namespace

extern const Rule k_rule{
    .id = "bandwidth-low",
    .title = "A measurement reaches far less than the link allows",
    .page = k_page,
    .scope = Scope::node,
    .layer = Layer::performance,
    .check = check,
    .check_speeds = check_speeds,
};

}  // namespace ibdoctor::rules::bandwidth_low
