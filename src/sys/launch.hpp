#pragma once

#include <cstdint>

#include "util/text.hpp"

namespace ibdoctor::sys {

void set_soft_memlock(std::uint64_t bytes);

// Replaces this process with the program, found on PATH. Returns only if that fails, with the errno.
int become(Strings command);

}  // namespace ibdoctor::sys
