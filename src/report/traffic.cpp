#include "report/traffic.hpp"

#include <fmt/format.h>

#include "model/node_set.hpp"
#include "report/blocks.hpp"

namespace ibdoctor::report {
namespace {

std::string rate_text(std::optional<double> bytes_per_second, std::optional<double> packets_per_second) {
  if (bytes_per_second) return in_bytes(static_cast<std::uint64_t>(*bytes_per_second)) + "/s";
  return packets_per_second ? fmt::format("{:.0f} packets/s", *packets_per_second) : "";
}

}  // namespace

std::string as_text(const std::vector<NodeTraffic>& nodes, const Report& report, Colour colour) {
  std::vector<Strings> rows{{"HOST", "JOB", "PID", "RANK", "PROGRAM", "TRANSPORT", "OVER", "MOVING"}};
  for (const NodeTraffic& node : nodes) {
    for (const Flow& flow : node.flows) {
      const Activity& process = flow.process;
      rows.push_back({node.host, process.job, std::to_string(process.pid),
                      process.rank ? std::to_string(*process.rank) : "-", process.program,
                      name_of(flow.carrier) + (flow.confidence == Confidence::certain ? "" : " (likely)"),
                      join(flow.via, ","), rate_text(flow.bytes_per_second, flow.packets_per_second)});
    }
  }
  for (Strings& row : rows) {
    if (nodes.size() == 1) row.erase(row.begin());
  }
  return concluded(around(rows.size() == 1 ? "" : as_table(rows, "  "), report, colour), report, colour);
}

std::string as_text(const WatchReport& watch, Colour colour) {
  std::vector<Strings> rows{{"TRANSPORT", "OVER", "ON", "SENT AND RECEIVED"}};
  for (const Usage& usage : watch.usages) {
    const std::string amount = usage.bytes > 0 ? in_bytes(usage.bytes) : counted(usage.packets, "packet");
    // A socket's last bytes go with it when it is closed.
    rows.push_back({name_of(usage.carrier), usage.via, fold_hosts(usage.hosts),
                    usage.carrier == Carrier::idle  ? "nothing"
                    : usage.carrier == Carrier::tcp ? "at least " + amount
                    : usage.is_shared               ? amount + ", shared"
                                                    : amount});
  }
  return concluded(around(watch.usages.empty() ? "" : as_table(rows, "  "), watch.report, colour), watch.report,
                   colour);
}

std::string as_text(const HistoryReport& history, Colour colour) {
  constexpr size_t k_most_rows = 50;
  std::vector<Strings> rows{{"JOB ON TCP", "USER", "NODE-HOURS", "NODES", "FIRST SEEN", "CAUSE"}};
  for (const TcpJob& tcp : history.tcp_jobs | std::views::take(k_most_rows)) {
    rows.push_back({tcp.job.id, tcp.job.user, fmt::format("{:.2f}", tcp.node_hours), fold_hosts(tcp.hosts),
                    local_time(tcp.period.from), tcp.job.cause ? tcp.job.cause->id : "unknown"});
  }
  if (history.tcp_jobs.size() > k_most_rows)
    rows.push_back({fmt::format("and {} more, which --format json lists", history.tcp_jobs.size() - k_most_rows)});
  const Report& report = history.report;
  return concluded(around(history.tcp_jobs.empty() ? "" : as_table(rows, "  "), report, colour), report, colour);
}

std::string rate_table(const Host& host, const std::map<std::string, Growth>& totals) {
  std::vector<Strings> rows{{"PORT", "STATE", "SENDING", "RECEIVING", "ERRORS SO FAR"}};
  for (const PortRef port : ports_of(host)) {
    const Growth growth = growth_of(host, port);
    const auto rate = [&](Sign bytes, Sign packets) {
      const auto per_second = [&](Sign sign) {
        return static_cast<double>(growth.of(sign)) / std::max(growth.seconds, 1e-3);
      };
      return rate_text(count_of(port->counters, bytes) > 0 ? std::optional(per_second(bytes)) : std::nullopt,
                       per_second(packets));
    };
    const std::string errors = listed(totals.at(port.name()).rises,
                                      {Sign::damage, Sign::retraining, Sign::link_drop, Sign::carrier_change,
                                       Sign::loss, Sign::resend, Sign::discard},
                                      "+");
    rows.push_back({port.name(), name_of(port->state), rate(Sign::bytes_sent, Sign::packets_sent),
                    rate(Sign::bytes_received, Sign::packets_received), errors.empty() ? "none" : errors});
  }
  return fmt::format("{} · {}\n{}\n", printable(host.name), local_time(host.time.value_or(0)), as_table(rows, "  "));
}

}  // namespace ibdoctor::report
