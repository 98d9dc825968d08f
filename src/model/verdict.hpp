#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/stack.hpp"

namespace ibdoctor {

enum class Transport { unknown, rdma, tcp, fails };
constexpr auto names_of(Transport) {
  return "unknown rdma tcp fails";
}

// Why a stack takes or drops a transport or a port. Rules turn the reasons that matter into findings.
enum class Reason {
  taken,
  outranked,
  not_built,
  excluded,    // by a setting that picks transports
  not_listed,  // by a setting that picks devices
  unusable,    // the node's fault: down, closed, no provider
  policy,      // openib leaves InfiniBand to UCX
  no_scheme,
  no_address,
  no_rdma_cm,
  no_per_peer_queue,
  bad_queues,
  needs_ib_ucm,
  uncertain,  // a fact that it depends on is unknown
  other,
};

struct Decision {
  std::string candidate{};  // "pml ucx", "btl openib", "rdmacm"
  std::string port{};
  Reason reason = Reason::other;
  std::string why{};
  std::optional<Setting> setting{};  // the one that decided it
};

struct Verdict {
  Transport transport{};
  Strings ports{};
  std::string through{};  // the candidate that carries the traffic
  std::string why{};      // the deciding step
  std::vector<Decision> decisions{};

  // Or would be, if all that is unknown is in order.
  bool on_rdma() const { return transport == Transport::rdma || (transport == Transport::unknown && !ports.empty()); }
};

}  // namespace ibdoctor
