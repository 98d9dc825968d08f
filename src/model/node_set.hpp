#pragma once

#include <string>

#include "util/text.hpp"

namespace ibdoctor {

// Host names in the syntax of Slurm and ClusterShell: "gpu1,node[07-09,12],r[1-2]n[1-8]-ib".
std::string fold_hosts(const Strings& hosts);
// With nothing after a bracket, which Slurm before 23.11 refuses.
std::string fold_for_slurm(const Strings& hosts);

// The reverse, in natural order and with ClusterShell's steps and operators. Throws an Error for bad syntax, and for
// more than a million names.
Strings expand_hosts(std::string_view node_set);

// Without its domain, since programs disagree on whether to print one. An IP address stays whole.
std::string short_host(std::string_view host);

}  // namespace ibdoctor
