#pragma once

#include "stacks/settings.hpp"

namespace ibdoctor::stacks::open_mpi {

// The default of 1.x, whose first queue is per peer.
inline constexpr const char* k_per_peer_queues =
    "P,128,256,192,128:S,2048,1024,1008,64:S,12288,1024,1008,64:S,65536,1024,1008,64";

// Why openib would refuse btl_openib_receive_queues, and withdraw.
std::optional<std::string> receive_queues_fault(const Settings& settings, Version version);

}  // namespace ibdoctor::stacks::open_mpi
