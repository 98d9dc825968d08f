#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <span>

namespace ibdoctor::sys {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

// False if none of the descriptors was ready in time, or a signal came first.
inline bool wait_for_any(std::span<pollfd> descriptors, Deadline deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return poll(descriptors.data(), descriptors.size(), static_cast<int>(std::clamp<decltype(left)>(left, 0, 1 << 30))) >
         0;
}

inline bool wait_for(int descriptor, short events, Deadline deadline) {
  pollfd one{descriptor, events, 0};
  return wait_for_any({&one, 1}, deadline);
}

}  // namespace ibdoctor::sys
