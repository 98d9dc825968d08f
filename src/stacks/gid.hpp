#pragma once

#include "stacks/settings.hpp"

namespace ibdoctor::stacks {

// The variables by which each stack is told a GID index.
inline constexpr auto k_gid_settings = std::to_array<std::pair<std::string_view, StackKind>>({
    {"UCX_IB_GID_INDEX", StackKind::ucx},
    {"btl_openib_gid_index", StackKind::open_mpi},
    {"NCCL_IB_GID_INDEX", StackKind::nccl},
    {"FI_VERBS_GID_IDX", StackKind::libfabric},
    {"MV2_DEFAULT_GID_INDEX", StackKind::mvapich},
});

// The slot in use at that index, or null.
const Gid* gid_at(const Port& port, int index);

// Whether a setting names a slot that is known to be empty.
bool names_empty_gid(const std::optional<Setting>& setting, const Port& port);

// The GID that reaches furthest: RoCE v2 before v1, and IPv4 before IPv6 before link-local. Null if there is none.
const Gid* best_gid(const Node& node, const Port& port);

// The index of that GID, if all the ports have it at the same one.
std::optional<int> common_gid_index(const Node& node, const Ports& ports);

}  // namespace ibdoctor::stacks
