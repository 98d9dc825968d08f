#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace ibdoctor {

// The function's results for 0 to count - 1, in order, from at most `width` threads.
template <typename Function>
auto in_parallel(size_t count, size_t width, Function function) {
  std::vector<std::invoke_result_t<Function, size_t>> results(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) results[index] = function(index);
  };
  std::vector<std::future<void>> threads(std::min(count, width));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  for (auto& thread : threads) thread.get();
  return results;
}

// For work that only computes. A login node's many cores are shared with others.
inline size_t computing_threads() {
  return std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
}

}  // namespace ibdoctor
