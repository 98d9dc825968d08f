#include "collect/job_meter.hpp"

#include <fmt/format.h>

#include "collect/adapter_files.hpp"
#include "collect/interfaces.hpp"
#include "collect/job_processes.hpp"
#include "ports/survey.hpp"

namespace ibdoctor::collect {
namespace {

// A few peers show the transport as well as thousands do, so the others are added to the last one listed.
constexpr size_t k_most_peers = 256;

void add_traffic(const std::string& peer, const PeerUse& more, std::map<std::string, PeerUse>& peers) {
  const bool has_room = peers.size() < k_most_peers || peers.contains(peer);
  PeerUse& use = has_room ? peers[peer] : peers.rbegin()->second;
  use = {more.interface, use.bytes + more.bytes, use.segments + more.segments, use.is_of_rank || more.is_of_rank};
}

}  // namespace

JobMeter::JobMeter(Node node, JobMembers members)
    : m_node(std::move(node)), m_members(std::move(members)), m_use{.host = m_node.host.name} {
  for (const Interface& interface : or_none(m_node.host.interfaces)) {
    for (const std::string& address : or_none(interface.addresses))
      m_use.addresses.emplace_back(cut(address, "/").first);
  }
  if (!m_node.host.adapters) m_use.gaps.emplace_back("the adapters cannot be listed");
  const ports::Survey survey(m_node);
  for (const PortRef port : ports_of(m_node.host)) {
    const bool is_counted = std::ranges::any_of(port->counters, [](const auto& counter) {
      const CounterKind* kind = kind_of_counter(counter.first);
      return kind != nullptr && kind->sign == Sign::packets_sent && (kind->most == 0 || counter.second != kind->most);
    });
    m_use.ports.push_back({port.name(), contains(survey.best, port), is_counted});
    m_first_ipoib_bytes[port.name()] = ipoib_bytes(port);
  }
}

Sample JobMeter::look_at_ports() {
  Host& host = m_node.host;
  for (size_t index = 0; index < or_none(host.adapters).size(); ++index) {
    Adapter& adapter = host.adapters->at(index);
    for (Port& port : adapter.ports) {
      const Counters before = port.counters;
      reread_port(m_tree, adapter, port);
      const Growth growth{.rises = rises_between(before, port.counters)};
      PortUse& use = *named(m_use.ports, PortRef{&adapter, &port}.name());
      use.packets += growth.packets();
      use.bytes += growth.bytes();
      m_ports_moved = m_ports_moved || growth.packets() > 0 || (!use.is_counted && port.state == PortState::active);
    }
  }
  read_carriers(m_tree, host);
  host.time = time_now();
  return sample_of(host);
}

void JobMeter::look_at_processes() {
  m_members.update(m_tree);
  look_at_sockets();
  if (m_ports_moved) look_at_queue_pairs();
  m_ports_moved = false;
  look_for_library();
  m_tree.failures().clear();
}

void JobMeter::look_at_queue_pairs() {
  const auto listing = sys::queue_pairs();
  if (!listing) add_once(m_use.gaps, "the kernel lists no queue pairs, so others' RDMA traffic counts as the job's");
  std::map<int, bool> is_members_thread;
  const auto earlier = std::exchange(m_pairs, {});
  for (const sys::QueuePair& pair : or_none(listing)) {
    PortUse* port = named(m_use.ports, pair.port);
    if (port == nullptr) continue;
    const auto [owner, is_new] = is_members_thread.try_emplace(pair.pid);
    if (is_new) owner->second = m_members.all().contains(process_of_thread(m_tree, pair.pid));
    const auto old = earlier.find({pair.port, pair.number});
    const std::uint32_t packets = old == earlier.end() ? 0 : packets_between(old->second, pair);
    if (owner->second) {
      port->is_open = true;
      port->is_connected = port->is_connected || (pair.connected && pair.is_ready);
      port->own_packets += packets;
    } else if (packets > 0 && (pair.pid == 0 ? pair.connected : process_of_thread(m_tree, pair.pid) != 0)) {
      // The kernel's datagram pairs carry only management traffic and IPoIB. A process that has just ended may be ours.
      port->is_shared = true;
    }
    m_pairs[{pair.port, pair.number}] = pair;
  }
}

void JobMeter::look_at_sockets() {
  const auto listing = sys::tcp_sockets();
  if (!listing) add_once(m_use.gaps, "the kernel lists no TCP sockets");
  std::map<std::string, const sys::TcpSocket*> unclaimed;
  for (const sys::TcpSocket& socket : or_none(listing)) {
    // One that has not been accepted yet has no inode.
    if (socket.inode == 0 || m_sockets.contains(socket.inode)) continue;
    m_sockets[socket.inode];
    if ((geteuid() == 0 || socket.uid == geteuid()) && may_link_ranks(m_node.host, socket))
      unclaimed[file_name_of(socket)] = &socket;
  }
  look_at_files(unclaimed);
  auto closed = std::exchange(m_sockets, {});
  for (const sys::TcpSocket& socket : or_none(listing)) {
    auto entry = closed.extract(socket.inode);
    if (entry.empty()) continue;
    if (auto& link = entry.mapped())
      std::tie(link->use.bytes, link->use.segments) = std::tie(socket.bytes, socket.segments);
    m_sockets.insert(std::move(entry));
  }
  for (const auto& [inode, link] : closed) {
    if (link) add_traffic(link->peer, link->use, m_use.peers);
  }
}

// Listing the files of all processes is the costliest look, so it is taken only for a new socket or a busy port.
void JobMeter::look_at_files(const std::map<std::string, const sys::TcpSocket*>& unclaimed) {
  const auto is_unexplained = [](const PortUse& port) { return port.packets > 0 && !port.is_open; };
  if (unclaimed.empty() && !(m_ports_moved && std::ranges::any_of(m_use.ports, is_unexplained))) return;
  std::set<std::string> of_helpers;
  std::vector<std::pair<int, const sys::TcpSocket*>> claims;
  for (const auto& [pid, member] : m_members.all()) {
    const std::set<std::string> files = open_files(m_tree, pid);
    if (m_members.is_helper(m_tree, pid)) {
      of_helpers.insert(files.begin(), files.end());
      continue;
    }
    for (const PortRef port : opened_ports(m_node.host, files)) named(m_use.ports, port.name())->is_open = true;
    for (const std::string& file : files) {
      if (const auto found = unclaimed.find(file); found != unclaimed.end()) claims.emplace_back(pid, found->second);
    }
  }
  std::map<int, std::string> libraries;
  for (const auto& [pid, socket] : claims) {
    // A rank may have inherited its launcher's socket.
    if (of_helpers.contains(file_name_of(*socket))) continue;
    if (!libraries.contains(pid)) libraries[pid] = library_of(pid);
    const bool is_of_rank = !libraries[pid].empty();
    if (is_of_rank && !m_tcp_rank) m_tcp_rank = Activity{.pid = pid, .library = libraries[pid]};
    m_sockets[socket->inode] = PeerSocket{Address::parse(socket->peer).value_or(Address{}).text(),
                                          {.interface = interface_of(m_node.host, *socket), .is_of_rank = is_of_rank}};
  }
}

// Empty unless the process is a rank of a job on several nodes.
std::string JobMeter::library_of(int pid) {
  const Member& member = m_members.all().at(pid);
  const std::string folder = fmt::format("/proc/{}", pid);
  const std::string library = member.spans_nodes ? message_library(m_tree.value(folder + "/maps")) : "";
  if (!library.empty() && !std::exchange(m_use.spans_nodes, true)) {
    m_use.program = m_tree.value(folder + "/comm");
    m_use.job = member.job;
  }
  return library;
}

void JobMeter::look_for_library() {
  const auto newest_first = m_members.all() | std::views::reverse;
  const auto* rank = first_where(newest_first, [](const auto& entry) { return entry.second.is_rank; });
  if (rank == nullptr) return;
  m_use.has_ranks = true;
  if (!m_use.spans_nodes) library_of(rank->first);
}

std::uint64_t JobMeter::ipoib_bytes(PortRef port) const {
  std::uint64_t bytes = 0;
  for (const std::string& interface : port->link == Link::infiniband ? or_none(port->interfaces) : Strings{}) {
    for (const char* file : {"tx_bytes", "rx_bytes"})
      bytes +=
          leading_number(m_tree.value(fmt::format("/sys/class/net/{}/statistics/{}", interface, file))).value_or(0);
  }
  return bytes;
}

NodeUse JobMeter::use() const {
  NodeUse use = m_use;
  use.launches = m_members.launches();
  for (const auto& [inode, link] : m_sockets) {
    if (link) add_traffic(link->peer, link->use, use.peers);
  }
  // An InfiniBand port counts IPoIB too. A hundredth leaves room for the launcher's own talk.
  for (const PortRef port : ports_of(m_node.host)) {
    PortUse& own = *named(use.ports, port.name());
    own.is_shared = own.is_shared || ipoib_bytes(port) > m_first_ipoib_bytes.at(port.name()) + own.bytes / 100;
  }
  return use;
}

}  // namespace ibdoctor::collect
