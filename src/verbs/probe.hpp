#pragma once

#include "model/node.hpp"

namespace ibdoctor::verbs {

// Really uses each of the named ports, each in a child process under a deadline, and records how far that got.
void probe(Node& node, const Strings& ports);

}  // namespace ibdoctor::verbs
