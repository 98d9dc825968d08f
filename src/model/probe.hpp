#pragma once

#include <string>

#include "util/names.hpp"

namespace ibdoctor {

// What the probe does with a port, in order. The names are those of the calls.
enum class ProbeStep {
  load,
  list,
  open,
  query,
  protect,
  register_memory,
  completion_queue,
  queue_pair,
  bind,
  channel,
  done
};
constexpr auto names_of(ProbeStep) {
  return "dlopen ibv_get_device_list ibv_open_device ibv_query_port ibv_alloc_pd ibv_reg_mr ibv_create_cq "
         "ibv_create_qp "
         "ibv_modify_qp rdma_create_event_channel done";
}

enum class ProbeEnding { returned, crashed, hung };
constexpr auto names_of(ProbeEnding) {
  return "returned crashed hung";
}

// How far a real attempt to use a port got.
struct Probe {
  ProbeStep step{};
  ProbeEnding ending{};
  int error = 0;         // errno
  std::string detail{};  // what the libraries said

  bool carries_traffic() const { return step >= ProbeStep::channel; }
};

}  // namespace ibdoctor
