#include "assess/traffic.hpp"

#include <algorithm>

namespace ibdoctor::assess {
namespace {

// Below these, a second holds no more than heartbeats and log lines.
constexpr double k_least_bytes_per_second = 1024;
constexpr double k_least_packets_per_second = 4;
// To weigh packets against bytes.
constexpr double k_typical_packet = 1024;

double total(const Counters& counts) {
  double sum = 0;
  for (const auto& [name, count] : counts) sum += static_cast<double>(count);
  return sum;
}

Strings busy_names(const Counters& counts) {
  Strings names;
  for (const auto& [name, count] : counts) {
    if (count > 0) names.push_back(name);
  }
  return names;
}

// Queue pairs made through mlx5's DEVX, and PSM's contexts, are not listed, and datagram ones do not count packets.
// A port's own counters then stand in, unless another job's queue pairs or IPoIB account for them.
Counters unlisted_traffic(const Host& host, const Observation& seen, const Activity& process) {
  Counters packets;
  for (const std::string& name : process.open_ports) {
    const auto port = find_port(host, name);
    const auto accounts_for_it = [&](const Activity& other) {
      const auto carries_ip = [&](const std::string& interface) {
        return (*port)->link == Link::infiniband && contains(or_none((*port)->interfaces), interface);
      };
      return other.rdma_packets.contains(name) ||
             std::ranges::any_of(busy_names(other.tcp_bytes.value_or(Counters{})), carries_ip);
    };
    if (!port || !seen.ports.contains(name) || contains(process.connected_ports, name) ||
        std::ranges::any_of(seen.processes, accounts_for_it))
      continue;
    packets[name] = seen.ports.at(name).packets();
  }
  return packets;
}

Flow flow_of(const Host& host, const Observation& seen, const Activity& process) {
  const double tcp = total(process.tcp_bytes.value_or(Counters{})) / seen.seconds;
  const bool listed = !process.rdma_packets.empty();
  const Counters packets = listed ? process.rdma_packets : unlisted_traffic(host, seen, process);
  const double rdma = total(packets) / seen.seconds;
  // A port's counters hold other users' traffic too, so they never outweigh the process's own sockets.
  if (tcp >= k_least_bytes_per_second && (!listed || tcp > rdma * k_typical_packet)) {
    return {process, Carrier::tcp, process.connected_ports.empty() ? Confidence::certain : Confidence::likely,
            busy_names(*process.tcp_bytes), tcp};
  }
  // A job that waits for a lost packet moves next to nothing, and is not idle.
  const Strings stalled = filter(process.connected_ports, [&](const std::string& port) {
    return seen.ports.contains(port) && seen.ports.at(port).of(Sign::resend) + seen.ports.at(port).of(Sign::loss) > 0;
  });
  if (rdma < k_least_packets_per_second && !stalled.empty())
    return {process, Carrier::rdma, Confidence::likely, stalled, std::nullopt, rdma};
  if (rdma < k_least_packets_per_second) return {process, process.tcp_bytes ? Carrier::idle : Carrier::unknown};
  Flow flow{process,      Carrier::rdma, listed ? Confidence::certain : Confidence::likely, busy_names(packets),
            std::nullopt, rdma};
  for (const auto& [port, count] : packets) {
    // Only the port counts bytes, so the process gets its share by packets.
    const Growth whole = seen.ports.contains(port) ? seen.ports.at(port) : Growth{};
    if (whole.bytes() == 0 || whole.packets() == 0) continue;
    const double share = std::min(1.0, static_cast<double>(count) / static_cast<double>(whole.packets()));
    flow.bytes_per_second =
        flow.bytes_per_second.value_or(0) + share * static_cast<double>(whole.bytes()) / seen.seconds;
  }
  return flow;
}

}  // namespace

std::vector<Flow> flows_in(const Host& host, const Observation& seen) {
  std::vector<Flow> flows =
      map_to(seen.processes, [&](const Activity& process) { return flow_of(host, seen, process); });
  std::ranges::stable_sort(flows, {}, [](const Flow& flow) { return std::pair(flow.process.job, flow.process.rank); });
  return flows;
}

}  // namespace ibdoctor::assess
