#pragma once

#include "model/node.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The process whose folder under /proc is given. Of its environment, only what bears on RDMA is kept.
Subject read_subject(sys::Tree& tree, const std::string& folder, const Environment& environment,
                     const std::string& host);

// Makes the subject a job of that user, or of any ordinary user if none is named, with the limit that it would get.
void stand_in_for_user(sys::Tree& tree, Node& node, const std::string& user);

}  // namespace ibdoctor::collect
