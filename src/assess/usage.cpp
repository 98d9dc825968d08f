#include "assess/usage.hpp"

#include <set>

namespace ibdoctor::assess {
namespace {

// Setting up connections takes fewer packets than this, even where the data then goes another way.
constexpr std::uint64_t k_set_up_packets = 100;
// Beside RDMA connections, less TCP than this is start-up and bookkeeping.
constexpr std::uint64_t k_bookkeeping_bytes = std::uint64_t{64} << 20U;
constexpr std::uint64_t k_bytes_of_a_packet = 1024;

struct Tally {
  std::uint64_t own = 0;       // RDMA packets that are the job's
  std::uint64_t doubtful = 0;  // those that may be
  std::uint64_t tcp_bytes = 0;
  std::uint64_t tcp_segments = 0;
  bool is_connected = false;
  bool spans_nodes = false;
  std::map<std::pair<Carrier, std::string>, Usage> usages{};

  void add(const Usage& more) {
    Usage& usage = usages.try_emplace({more.carrier, more.via}, Usage{more.carrier, more.via}).first->second;
    if (usage.hosts.empty() || usage.hosts.back() != more.hosts.front()) usage.hosts.push_back(more.hosts.front());
    usage.packets += more.packets;
    usage.bytes += more.bytes;
    usage.is_shared = usage.is_shared || more.is_shared;
  }

  void add_port(const NodeUse& node, const PortUse& port) {
    const std::uint64_t packets = port.is_counted ? port.packets : port.own_packets;
    // A short job can open and close its adapter between two looks.
    const bool may_be_own = port.is_open || (node.spans_nodes && !port.is_shared && packets >= k_set_up_packets);
    if (!may_be_own || (packets == 0 && (port.is_counted || !port.is_connected))) {
      if (port.is_rail && port.is_counted && (node.has_ranks || port.is_open))
        add({Carrier::idle, port.name, {node.host}});
      return;
    }
    const bool is_alone = port.is_open && !port.is_shared;
    own += is_alone ? packets : port.own_packets;
    doubtful += is_alone ? 0 : packets;
    is_connected = is_connected || port.is_connected;
    add({Carrier::rdma, port.name, {node.host}, packets, port.bytes, !is_alone});
  }

  bool is_on_tcp() const {
    if (tcp_bytes == 0) return false;
    if (is_connected) return tcp_bytes > std::max(k_bookkeeping_bytes, own * k_bytes_of_a_packet);
    // A port's counters hold other users' traffic too, so they do not outweigh the job's own busy sockets.
    if (own + doubtful < k_set_up_packets) return true;
    return tcp_segments > std::max(own, k_set_up_packets);
  }
};

}  // namespace

JobUsage::JobUsage(const std::vector<NodeUse>& nodes, bool is_whole) {
  std::set<std::string> addresses;
  for (const NodeUse& node : nodes) addresses.insert(node.addresses.begin(), node.addresses.end());
  Tally tally;
  for (const NodeUse& node : nodes) {
    tally.spans_nodes = tally.spans_nodes || node.spans_nodes;
    for (const PortUse& port : node.ports) tally.add_port(node, port);
    for (const auto& [address, peer] : node.peers) {
      // Only IPv4 addresses are listed.
      const bool may_be_node = !is_whole || has(address, ":");
      if (peer.bytes == 0 || !(addresses.contains(address) || (may_be_node && peer.is_of_rank))) continue;
      tally.tcp_bytes += peer.bytes;
      tally.tcp_segments += peer.segments;
      tally.add({Carrier::tcp, peer.interface, {node.host}, peer.segments, peer.bytes});
    }
  }
  if (tally.is_on_tcp()) {
    carrier = Carrier::tcp;
    if (tally.is_connected || tally.doubtful > 0) confidence = Confidence::likely;
  } else if (tally.is_connected || tally.own > 0 || (tally.doubtful > 0 && tally.spans_nodes)) {
    carrier = Carrier::rdma;
    if (!tally.is_connected && tally.own < k_set_up_packets) confidence = Confidence::likely;
  }
  may_hide_tcp = tally.spans_nodes && carrier != Carrier::tcp && !tally.is_connected && tally.own < k_set_up_packets;
  for (const auto& [key, usage] : tally.usages) {
    // Beside TCP or nothing, all rails are idle, and that is no news.
    if (usage.carrier != Carrier::idle || carrier == Carrier::rdma) usages.push_back(usage);
  }
  std::ranges::stable_sort(
      usages, {}, [&](const Usage& one) { return std::pair(one.carrier != carrier, one.carrier == Carrier::idle); });
}

Strings JobUsage::names_of(Carrier wanted) const {
  return map_to(filter(usages, [&](const Usage& usage) { return usage.carrier == wanted; }), &Usage::via);
}

}  // namespace ibdoctor::assess
