#pragma once

#include "model/stack.hpp"

namespace ibdoctor::stacks {

// The well-known parameter that a name is probably a misspelling of. Nothing for a name that is itself well known.
std::optional<std::string> intended_name(const std::string& name);

// The stack that reads a parameter.
std::optional<StackKind> reader_of(std::string_view name);

// The defaults, and the values in force, in what `ompi_info --all --parsable` or `ucx_info -c` printed.
std::vector<Setting> parse_listing(StackKind kind, std::string_view output);

}  // namespace ibdoctor::stacks
