#pragma once

#include "verbs/ping/connection.hpp"

// Both ends call the same function, and the near end gets the figures. All throw a Failure.
namespace ibdoctor::verbs {

inline constexpr size_t k_write_size = 64U << 10U;
inline constexpr size_t k_largest_sweep = 1U << 20U;

// Sends a small message and one of a full packet there and back, and compares them.
void verify(Partner& partner, Connection& connection);

Speed measure_rdma(Partner& partner, Queues& queues, bool sweep);
Speed measure_tcp(Partner& partner);

}  // namespace ibdoctor::verbs
