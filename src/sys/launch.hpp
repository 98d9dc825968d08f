#pragma once

#include <cstdint>

#include "util/text.hpp"

namespace ibdoctor::sys {

// As a shell ends when it cannot find a program.
inline constexpr int k_not_found = 127;

void set_soft_memlock(std::uint64_t bytes);

// For a command that keeps a connection to each of thousands of nodes.
void allow_many_files();

// Replaces this process with the program, found on PATH. Returns only if that fails, with the errno.
int become(Strings command);

}  // namespace ibdoctor::sys
