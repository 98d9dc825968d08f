#pragma once

#include <memory>

#include "verbs/library.hpp"
#include "verbs/ping/partner.hpp"

namespace ibdoctor::verbs {

template <typename Resource>
using Owned = std::unique_ptr<Resource, std::function<void(Resource*)>>;

template <typename Resource, typename Destroy>
Owned<Resource> owned(Resource* resource, Destroy destroy, const char* call) {
  if (resource == nullptr) fail(call, errno);
  return {resource, destroy};
}

// These throw a Failure if the library is missing.
const Verbs& libibverbs();
const ConnectionManager& librdmacm();

// A queue pair with its buffer: an outbox, and an inbox that the other end may write to. Nothing else is registered.
// All calls throw a Failure.
class Queues {
 public:
  static constexpr unsigned k_send_depth = 128;

  using Create = std::function<ibv_qp*(ibv_pd*, ibv_qp_init_attr*)>;
  Queues(const Partner& partner, ibv_context* device, ibv_qp_type type, size_t box_size, const Create& create);

  ibv_qp* pair() const { return m_pair.get(); }
  std::span<char> outbox() const { return {m_buffer.get(), m_box_size}; }
  std::span<char> inbox() const { return {m_buffer.get() + m_box_size, m_box_size}; }
  std::uint32_t remote_key() const { return m_region->rkey; }

  // Says where writes, or datagrams, go.
  ibv_send_wr& destination() { return m_request; }

  void expect_messages();
  // Waits only if the send queue is full.
  void post(ibv_wr_opcode opcode, std::span<const char> bytes, bool last = false);
  // Waits until all that was posted, up to one marked `last`, has arrived.
  void drain();
  // The length of the message that has come into the inbox, if one has.
  std::optional<size_t> poll_message();
  size_t await_message();
  // Makes room for the next message. It is a call of its own so that it can come after the answer.
  void expect_message();

 private:
  void reap_sends();
  template <typename Done>
  void spin_until(Done done, const char* awaited);

  const Partner& m_partner;
  size_t m_box_size;
  Owned<char> m_buffer;
  Owned<ibv_pd> m_domain;
  Owned<ibv_mr> m_region;
  Owned<ibv_cq> m_sent;
  Owned<ibv_cq> m_received;
  Owned<ibv_qp> m_pair;
  size_t m_most_inline = 0;
  ibv_send_wr m_request{};
  std::uint64_t m_posted = 0;
  std::uint64_t m_completed = 0;
};

}  // namespace ibdoctor::verbs
