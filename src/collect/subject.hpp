#pragma once

#include "model/node.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The process whose folder under /proc is given. Of its environment, only what bears on RDMA is kept.
Subject read_subject(sys::Tree& tree, const std::string& folder, const Environment& environment,
                     const std::string& host);

// Makes the subject a job of that user, or of any ordinary user if none is named, with the limit that it would get.
void stand_in_for_user(sys::Tree& tree, Node& node, const std::string& user);

// A login of the subject's user. `own` is this process's limit, which counts only where nothing better is known.
Subject login_of(sys::Tree& tree, const Node& node, const std::optional<Limit>& own);

}  // namespace ibdoctor::collect
