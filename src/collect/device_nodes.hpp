#pragma once

#include "model/node.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The RDMA nodes under /dev, and whether the subject may use each. None of them is opened.
std::optional<std::vector<DeviceNode>> read_device_nodes(sys::Tree& tree, const Subject& subject, bool with_names);

}  // namespace ibdoctor::collect
