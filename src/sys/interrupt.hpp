#pragma once

#include <atomic>
#include <csignal>

namespace ibdoctor::sys {

inline std::atomic<bool>& was_interrupted() {
  static std::atomic<bool> interrupted{false};
  return interrupted;
}

// From now on, the first Ctrl-C or SIGTERM only ends all waiting for programs. A second one ends the process.
inline void survive_one_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { was_interrupted() = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

}  // namespace ibdoctor::sys
