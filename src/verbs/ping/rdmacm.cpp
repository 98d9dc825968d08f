#include <fcntl.h>
#include <netdb.h>

#include <cstring>

#include "verbs/ping/connection.hpp"

namespace ibdoctor::verbs {
namespace {

constexpr int k_resolve_milliseconds = 4000;

sockaddr_storage socket_address(const std::string& address, const std::string& port) {
  addrinfo wanted{};
  wanted.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), port.c_str(), &wanted, &found) != 0) fail("getaddrinfo", EINVAL);
  sockaddr_storage storage{};
  std::memcpy(&storage, found->ai_addr, found->ai_addrlen);
  freeaddrinfo(found);
  return storage;
}

class Negotiation {
 public:
  Negotiation(const Attempt& attempt, Connection& connection) : m_attempt(attempt), m_connection(connection) {}

  // Gives the address and the port at which this end is bound.
  std::string bind() {
    const ConnectionManager& manager = librdmacm();
    m_connection.channel =
        owned(manager.create_event_channel(), manager.destroy_event_channel, "rdma_create_event_channel");
    fcntl(m_connection.channel->fd, F_SETFL, O_NONBLOCK);
    rdma_cm_id* id = nullptr;
    require_success(manager.create_id(m_connection.channel.get(), &id, nullptr, RDMA_PS_TCP), "rdma_create_id");
    (m_attempt.partner.leads() ? m_connection.id : m_connection.listener) = {id, manager.destroy_id};
    sockaddr_storage address = socket_address(m_attempt.own.address, "0");
    require_success(manager.bind_addr(id, reinterpret_cast<sockaddr*>(&address)), "rdma_bind_addr");
    if (!m_attempt.partner.leads()) require_success(manager.listen(id, 4), "rdma_listen");
    return fmt::format("{} {}", m_attempt.own.address, ntohs(manager.get_src_port(id)));
  }

  void request(const std::string& other) {
    const ConnectionManager& manager = librdmacm();
    rdma_cm_id* id = m_connection.id.get();
    const auto [address, port] = cut(other, " ");
    sockaddr_storage destination = socket_address(std::string(address), std::string(port));
    require_success(
        manager.resolve_addr(id, nullptr, reinterpret_cast<sockaddr*>(&destination), k_resolve_milliseconds),
        "rdma_resolve_addr");
    await(RDMA_CM_EVENT_ADDR_RESOLVED, "rdma_resolve_addr");
    require_success(manager.resolve_route(id, k_resolve_milliseconds), "rdma_resolve_route");
    await(RDMA_CM_EVENT_ROUTE_RESOLVED, "rdma_resolve_route");
    rdma_conn_param terms = make_queues();
    require_success(manager.connect(id, &terms), "rdma_connect");
    await(RDMA_CM_EVENT_ESTABLISHED, "rdma_connect");
  }

  void accept() {
    const ConnectionManager& manager = librdmacm();
    while (!m_connection.id) {
      Event request = await(RDMA_CM_EVENT_CONNECT_REQUEST, "rdma_listen");
      Owned<rdma_cm_id> id(request.id, manager.destroy_id);
      if (request.private_data.starts_with(m_attempt.secret)) m_connection.id = std::move(id);
    }
    rdma_conn_param terms = make_queues();
    require_success(manager.accept(m_connection.id.get(), &terms), "rdma_accept");
    // If the last packet of the handshake is lost, the event comes only with the first message.
  }

 private:
  struct Event {
    rdma_cm_id* id;
    std::string private_data;
  };

  Event await(rdma_cm_event_type wanted, const char* step) {
    const ConnectionManager& manager = librdmacm();
    if (m_attempt.partner.leads()) m_deadline = m_attempt.partner.deadline();
    rdma_cm_event* next = nullptr;
    while (manager.get_cm_event(m_connection.channel.get(), &next) != 0) {
      if (errno != EAGAIN) fail("rdma_get_cm_event", errno);
      m_attempt.partner.has_finished();
      if (Clock::now() > m_deadline) fail(step, ETIMEDOUT, "no answer");
      sys::wait_for(m_connection.channel->fd, POLLIN, Clock::now() + std::chrono::milliseconds(20));
    }
    // A status of -1 is that of a call that librdmacm made itself.
    const int error = next->status == -1 ? errno : next->status < 0 ? -next->status : ECONNREFUSED;
    const Owned<rdma_cm_event> event(next, manager.ack_cm_event);
    if (event->event != wanted)
      fail(step, error, fmt::format("{} (status {})", manager.event_str(event->event), event->status));
    const rdma_conn_param& terms = event->param.conn;
    const auto* data = static_cast<const char*>(terms.private_data);
    return {event->id, data != nullptr ? std::string(data, terms.private_data_len) : ""};
  }

  rdma_conn_param make_queues() {
    rdma_cm_id* id = m_connection.id.get();
    std::uint8_t timeout = k_ack_timeout;
    librdmacm().set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, sizeof timeout);  // from Linux 5.1
    const auto create = [&](ibv_pd* domain, ibv_qp_init_attr* wanted) {
      return librdmacm().create_qp(id, domain, wanted) == 0 ? id->qp : nullptr;
    };
    m_connection.queues =
        std::make_unique<Queues>(m_attempt.partner, id->verbs, IBV_QPT_RC, m_attempt.box_size, create);
    m_connection.queues->expect_messages();
    m_connection.mtu = 128 << (id->route.path_rec != nullptr ? id->route.path_rec->mtu : int{IBV_MTU_1024});
    rdma_conn_param terms{};
    terms.private_data = m_attempt.secret.data();
    terms.private_data_len = static_cast<std::uint8_t>(m_attempt.secret.size());
    terms.responder_resources = terms.initiator_depth = 1;  // without them, the kernel allows no remote write
    terms.retry_count = terms.rnr_retry_count = k_most_retries;
    return terms;
  }

  const Attempt& m_attempt;
  Connection& m_connection;
  Deadline m_deadline = m_attempt.partner.deadline() + k_network_patience;
};

}  // namespace

Connection connect_by_rdma_cm(const Attempt& attempt) {
  Connection connection;
  Negotiation negotiation(attempt, connection);
  attempt.partner.together(Stage::address, [&] {
    if (attempt.own.address.empty()) fail("rdma_bind_addr", EADDRNOTAVAIL, "the port has no IP address");
    return "";
  });
  const std::string other = attempt.partner.together(Stage::set_up, [&] { return negotiation.bind(); });
  attempt.partner.together(Stage::connect, [&] {
    attempt.partner.leads() ? negotiation.request(other) : negotiation.accept();
    return "";
  });
  return connection;
}

}  // namespace ibdoctor::verbs
