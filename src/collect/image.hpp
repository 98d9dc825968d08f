#pragma once

#include "model/node.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// Whether a tree holds the files of a system, but nothing of a running one.
bool is_image(const sys::Tree& tree);

// uverbs0, rdma_cm and umad0, as the udev rules will make them. The node's `system` must have been read.
std::vector<DeviceNode> device_nodes_at_boot(sys::Tree& tree, const Node& node);

}  // namespace ibdoctor::collect
