#include "verbs/datagrams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

#include <infiniband/umad.h>

#include "sys/file.hpp"
#include "sys/tree.hpp"
#include "util/error.hpp"
#include "verbs/library.hpp"

// The layouts are those of the InfiniBand Architecture Specification, volume 1, sections 13.4, 14.2 and 16.1.
namespace ibdoctor::verbs {

struct Umad : Library {
  Umad() : Library("libibumad.so.3") {}

  IBDOCTOR_IMPORT(umad, init);
  IBDOCTOR_IMPORT(umad, open_port);
  IBDOCTOR_IMPORT(umad, close_port);
  int (*register_agent)(int, int, int, std::uint8_t,
                        long*) = reinterpret_cast<decltype(register_agent)>(symbol("umad_register"));
  IBDOCTOR_IMPORT(umad, size);
  IBDOCTOR_IMPORT(umad, get_mad);
  IBDOCTOR_IMPORT(umad, set_addr);
  IBDOCTOR_IMPORT(umad, send);
  IBDOCTOR_IMPORT(umad, recv);
  IBDOCTOR_IMPORT(umad, status);
};

namespace {

// Subnet management packets have no flow control, so a flood would drop the subnet manager's too. OpenSM keeps four.
constexpr long k_most_directed = 4;
constexpr size_t k_most_under_way = 16;

constexpr int k_datagram_size = 256;
constexpr std::uint8_t k_directed_class = 0x81;
constexpr std::uint8_t k_performance_class = 0x04;
constexpr std::uint8_t k_get = 0x01;
constexpr int k_permissive_lid = 0xffff;
constexpr int k_general_services_key = static_cast<int>(0x80010000);
constexpr int k_first_timeout_ms = 200;
constexpr int k_longest_timeout_ms = 1000;

constexpr size_t k_status_at = 4;
constexpr size_t k_hop_count_at = 7;
constexpr size_t k_id_at = 12;  // the kernel owns the upper half of the transaction id
constexpr size_t k_attribute_at = 16;
constexpr size_t k_modifier_at = 20;
constexpr size_t k_directed_lids_at = 32;
constexpr size_t k_data_at = 64;
constexpr size_t k_route_at = 129;

void put(std::span<std::uint8_t> bytes, size_t offset, size_t size, std::uint64_t value) {
  for (size_t index = size; index-- > 0; value >>= 8U) bytes[offset + index] = static_cast<std::uint8_t>(value);
}

std::uint64_t big_endian(std::span<const std::uint8_t> bytes) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes) value = value << 8U | byte;
  return value;
}

// The library gives the same error for all that can go wrong with the device file.
std::string why_closed(const std::string& adapter) {
  sys::Tree tree;
  const Strings adapters = tree.list("/sys/class/infiniband").value_or(Strings{});
  if (adapters.empty()) return "this host has no RDMA adapter";
  if (!adapter.empty() && std::ranges::find(adapters, adapter) == adapters.end())
    return "this host has only " + in_words(adapters);
  for (const std::string& path : tree.files_in("/dev/infiniband")) {
    if (has(path, "umad") && access(path.c_str(), R_OK | W_OK) != 0) return "this user has no access to " + path;
  }
  return tree.exists("/sys/class/infiniband_mad") ? "no such port has a umad device"
                                                  : "the module ib_umad is not loaded";
}

}  // namespace

std::uint64_t Reply::field(size_t offset, size_t size) const {
  return big_endian(std::span(data).subspan(offset, size));
}

DatagramPort::DatagramPort(const std::string& adapter, int number) {
  if (const std::string reason = reason_not_to_load(); !reason.empty()) throw Error("{}", reason);
  m_library = std::make_unique<Umad>();
  if (!m_library->error().empty()) throw Error("libibumad cannot be loaded ({})", m_library->error());
  // Without this file, the library prints a warning of its own.
  const sys::Descriptor version(open("/sys/class/infiniband_mad/abi_version", O_RDONLY | O_CLOEXEC));
  if (!version) throw Error("no umad device can be opened: {}", why_closed(adapter));
  m_library->init();
  m_port = m_library->open_port(adapter.empty() ? nullptr : adapter.c_str(), number);
  if (m_port < 0) throw Error("no umad device can be opened: {}", why_closed(adapter));
  m_subnet_agent = m_library->register_agent(m_port, k_directed_class, 1, 0, nullptr);
  m_performance_agent = m_library->register_agent(m_port, k_performance_class, 1, 0, nullptr);
  if (m_subnet_agent < 0 || m_performance_agent < 0) {
    m_library->close_port(m_port);
    throw Error("the port's umad device takes no subnet management packets, as on Ethernet or a virtual function");
  }
  m_buffer.resize(m_library->size() + k_datagram_size);
}

DatagramPort::~DatagramPort() {
  m_library->close_port(m_port);
}

bool DatagramPort::has_room(bool is_directed) const {
  const auto directed = std::ranges::count_if(m_waiting, [](const auto& one) { return one.second.is_directed; });
  return m_waiting.size() < k_most_under_way && (!is_directed || directed < k_most_directed);
}

void DatagramPort::ask(const Query& query, size_t ticket, int attempt) {
  std::ranges::fill(m_buffer, 0);
  const std::span datagram(static_cast<std::uint8_t*>(m_library->get_mad(m_buffer.data())), k_datagram_size);
  std::ranges::copy(std::array<std::uint8_t, 4>{1, query.route ? k_directed_class : k_performance_class, 1, k_get},
                    datagram.begin());
  put(datagram, k_id_at, 4, ++m_last_id);
  put(datagram, k_attribute_at, 2, query.attribute);
  if (query.route) {
    put(datagram, k_hop_count_at, 1, query.route->size());
    put(datagram, k_modifier_at, 4, static_cast<unsigned>(query.port));
    put(datagram, k_directed_lids_at, 4, 0xffff'ffff);
    std::ranges::copy(*query.route, datagram.subspan(k_route_at).begin());
    m_library->set_addr(m_buffer.data(), k_permissive_lid, 0, 0, 0);
  } else {
    put(datagram, k_data_at + 1, 1, static_cast<unsigned>(query.port));
    m_library->set_addr(m_buffer.data(), query.lid, 1, 0, k_general_services_key);
  }
  const int timeout = std::min(k_first_timeout_ms * (attempt + 1), k_longest_timeout_ms);
  if (m_library->send(m_port, query.route ? m_subnet_agent : m_performance_agent, m_buffer.data(), k_datagram_size,
                      timeout, 0) < 0)
    throw Error("a datagram cannot be sent: {}", std::strerror(errno));
  m_waiting[m_last_id] = {ticket, query.route.has_value()};
}

Reply DatagramPort::await() {
  constexpr unsigned k_status_bits = 0x7fff;  // the other one is a directed packet's direction
  constexpr unsigned k_busy = 1;
  for (;;) {
    int size = k_datagram_size;
    const int result = m_library->recv(m_port, m_buffer.data(), &size, 5 * k_longest_timeout_ms);
    if (result < 0 && errno == EINTR) continue;
    // The kernel reports each timeout itself, so silence means that the port no longer works.
    if (result < 0) throw Error("the local port stopped taking datagrams: {}", std::strerror(-result));
    const std::span<const std::uint8_t> datagram(static_cast<std::uint8_t*>(m_library->get_mad(m_buffer.data())),
                                                 k_datagram_size);
    const auto waiting = m_waiting.extract(static_cast<std::uint32_t>(big_endian(datagram.subspan(k_id_at, 4))));
    if (waiting.empty()) continue;
    const auto status = big_endian(datagram.subspan(k_status_at, 2)) & k_status_bits;
    const bool is_lost = m_library->status(m_buffer.data()) != 0 || status == k_busy;
    Reply reply{waiting.mapped().ticket, is_lost       ? Reply::Outcome::lost
                                         : status != 0 ? Reply::Outcome::refused
                                                       : Reply::Outcome::answered};
    std::ranges::copy(datagram.subspan(k_data_at), reply.data.begin());
    return reply;
  }
}

}  // namespace ibdoctor::verbs
