#include "report/monitoring.hpp"

#include <array>

#include <fmt/format.h>

namespace ibdoctor::report {
namespace {

constexpr double k_bytes_per_gigabit = 125e6;

// "|" would start the performance data.
std::string nagios_text(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, '|', '/');
  return safe;
}

std::string label(std::string_view name, std::string_view value) {
  std::string escaped;
  for (const char letter : printable(value))
    escaped += (letter == '"' || letter == '\\' ? "\\" : "") + std::string(1, letter);
  return fmt::format("{}=\"{}\"", name, escaped);
}

// By their labels, since a series may appear only once.
using Samples = std::map<std::string, double>;

template <typename Series>
std::string metric(std::string_view type, std::string_view name, std::string_view help, const Series& samples) {
  std::string text = fmt::format("# HELP ibdoctor_{0} {1}\n# TYPE ibdoctor_{0} {2}\n", name, help, type);
  for (const auto& [labels, value] : samples) text += fmt::format("ibdoctor_{}{{{}}} {}\n", name, labels, value);
  return text;
}

std::string gauge(std::string_view name, std::string_view help, const Samples& samples) {
  return metric("gauge", name, help, samples);
}

}  // namespace

std::string as_nagios(const Report& report) {
  const auto count = [&](Severity severity) {
    return std::ranges::count(report.findings, severity, &Finding::severity);
  };
  const Severity severity = report.worst();
  const auto worst = std::ranges::find(report.findings, severity, &Finding::severity);
  return fmt::format("IBDOCTOR {} - {} | errors={};;0;0 warnings={};0;;0 ports_active={};;;0;{}\n",
                     std::array{"OK", "WARNING", "CRITICAL"}.at(static_cast<size_t>(severity)),
                     nagios_text(severity == Severity::note ? report.conclusion : worst->id + ": " + worst->summary),
                     count(Severity::error), count(Severity::warning),
                     std::ranges::count(report.ports, PortState::active, &PortRow::state), report.ports.size());
}

std::string as_nagios_failure(std::string_view cause) {
  return fmt::format("IBDOCTOR UNKNOWN - {}\n", nagios_text(cause));
}

std::string as_prometheus(const Report& report) {
  Samples verdicts;
  for (const std::string& name : all_names<Transport>())
    verdicts[label("transport", name)] = name == name_of(report.verdict.transport) ? 1 : 0;
  Samples severities;
  for (const std::string& name : all_names<Severity>()) severities[label("severity", name)] = 0;
  Samples findings;
  for (const Finding& finding : report.findings) {
    const std::string severity = label("severity", name_of(finding.severity));
    ++severities[severity];
    ++findings[join({label("id", finding.id), severity, label("scope", name_of(finding.scope.value_or(Scope::node)))},
                    ",")];
  }
  Samples active;
  Samples rates;
  for (const PortRow& port : report.ports) {
    const std::string labels = label("port", port.name) + "," + label("link", port.network);
    if (port.state != PortState::unknown) active[labels] = port.state == PortState::active ? 1 : 0;
    if (port.gbps && port.state != PortState::down) rates[labels] = *port.gbps * k_bytes_per_gigabit;
  }
  return gauge("verdict", "1 for the transport that a job across nodes would use.", verdicts) +
         gauge("findings", "The number of findings of each severity.", severities) +
         gauge("finding", "The number of findings of each rule that has any.", findings) +
         gauge("port_active", "Whether the port is active.", active) +
         gauge("port_rate_bytes_per_second", "The rate of the port's link.", rates);
}

std::string as_prometheus(const Host& host) {
  std::map<Sign, Counters> traffic;
  Counters events;
  Samples stuck;
  for (const PortRef port : ports_of(host)) {
    const std::string own = label("port", port.name());
    for (const auto& [name, count] : port->counters) {
      const CounterKind* kind = kind_of_counter(name);
      if (kind == nullptr) continue;
      const std::string labels = join({own, label("counter", name), label("meaning", name_of(kind->sign))}, ",");
      if (kind->most > 0 && count == kind->most) stuck[labels] = 1;
      (kind->is_traffic() ? traffic[kind->sign][own] : events[labels]) =
          kind->is_traffic() ? count_of(port->counters, kind->sign) : count;
    }
  }
  const auto total = [](std::string_view name, std::string_view help, const Counters& samples) {
    return samples.empty() ? "" : metric("counter", name, help, samples);
  };
  return total("port_transmit_bytes_total", "The bytes that the port has sent.", traffic[Sign::bytes_sent]) +
         total("port_receive_bytes_total", "The bytes that the port has received.", traffic[Sign::bytes_received]) +
         total("port_transmit_packets_total", "The packets that the port has sent.", traffic[Sign::packets_sent]) +
         total("port_receive_packets_total", "The packets that the port has received.",
               traffic[Sign::packets_received]) +
         total("port_events_total", "The port's other counters, each with what its rise means.", events) +
         (stuck.empty() ? "" : gauge("port_saturated", "1 for a counter that is stuck at its maximum.", stuck));
}

std::string as_prometheus(const ClusterReport& cluster) {
  Samples states;
  for (const std::string& name : all_names<NodeState>()) states[label("state", name)] = 0;
  Samples bad;
  Samples findings;
  for (const NodeRow& node : cluster.nodes) {
    ++states[label("state", name_of(node.state))];
    bad[label("node", node.host)] = 0;
    for (const size_t index : node.findings) {
      const Finding& finding = cluster.report.findings[index];
      ++findings[join({label("node", node.host), label("id", finding.id), label("severity", name_of(finding.severity))},
                      ",")];
    }
  }
  for (const std::string& host : cluster.bad) bad[label("node", host)] = 1;
  Samples rates;
  Samples latencies;
  for (const PairResult& pair : cluster.pairs) {
    for (const Speed& speed : pair.rails) {
      const std::string labels =
          join({label("near", pair.hosts.near), label("far", pair.hosts.far), label("port", speed.ports.near)}, ",");
      rates[labels] = speed.gbps * k_bytes_per_gigabit;
      latencies[labels] = speed.latency.median / 1e6;
    }
  }
  return gauge("cluster_nodes", "The number of nodes in each state.", states) +
         gauge("cluster_node_bad", "1 for a node that jobs should be kept off.", bad) +
         gauge("cluster_finding", "The number of a node's warnings and errors of each rule.", findings) +
         (rates.empty() ? ""
                        : gauge("cluster_ping_bytes_per_second", "The bandwidth between two nodes.", rates) +
                              gauge("cluster_ping_latency_seconds", "Half their round trip.", latencies));
}

// Its names differ from those of `check`, since one collector may get both.
std::string as_prometheus(const FabricReport& fabric) {
  Samples severities;
  for (const std::string& name : all_names<Severity>()) severities[label("severity", name)] = 0;
  Samples findings;
  for (const Finding& finding : fabric.report.findings) {
    const std::string severity = label("severity", name_of(finding.severity));
    ++severities[severity];
    const Plug end = finding.cables.empty() ? Plug{} : finding.cables.front().front();
    ++findings[join({label("id", finding.id), severity, label("device", end.name),
                     label("port", end.port > 0 ? std::to_string(end.port) : "")},
                    ",")];
  }
  const Counters parts{{label("part", "adapter"), fabric.adapters},
                       {label("part", "switch"), fabric.switches.size()},
                       {label("part", "link"), fabric.links}};
  return metric("gauge", "fabric_parts", "The number of adapters, switches and links that were found.", parts) +
         gauge("fabric_findings", "The number of findings of each severity.", severities) +
         gauge("fabric_finding", "The number of findings of each rule at each place.", findings);
}

std::string as_drain_reason(const Finding& finding) {
  constexpr size_t k_longest_reason = 200;
  std::string reason = fmt::format("{}: {}", finding.id, finding.summary);
  std::erase_if(reason, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) == 0 && !has(" .,:/_-", {&letter, 1});
  });
  return reason.substr(0, k_longest_reason) + "\n";
}

}  // namespace ibdoctor::report
