#pragma once

#include "verbs/ping/queues.hpp"

namespace ibdoctor::verbs {

// A reliable connection, with all that it rests on. The members are freed from the last to the first.
struct Connection {
  Owned<ibv_context> device{};
  Owned<rdma_event_channel> channel{};
  Owned<rdma_cm_id> listener{};
  Owned<rdma_cm_id> id{};
  std::unique_ptr<Queues> queues{};
  int mtu = 0;
};

struct Attempt {
  Partner& partner;
  LinkEnd own;
  size_t box_size;
  std::string secret;  // tells the other end's datagrams and requests from a stranger's
};

// 2^16 times 4 us, so that eight tries take 2 s.
inline constexpr std::uint8_t k_ack_timeout = 16;
inline constexpr std::uint8_t k_most_retries = 7;

// Both ends call the same one. They throw a Failure.
Connection connect_out_of_band(const Attempt& attempt);
Connection connect_by_datagrams(const Attempt& attempt);
Connection connect_by_rdma_cm(const Attempt& attempt);

}  // namespace ibdoctor::verbs
