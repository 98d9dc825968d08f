#pragma once

#include <sys/types.h>

#include <optional>

#include "util/text.hpp"

namespace ibdoctor::sys {

// The user's own command, as a child that has our streams, signals and process group. Signals that a process sends to
// us are passed on to it. There can be only one.
class Foreground {
 public:
  // It also gets the variable. One that cannot be started says so, and ends with 126 or 127, as under `env`.
  Foreground(const Strings& command, const std::string& variable, const std::string& value);

  bool has_ended();
  void wait();
  // Its exit status, or 128 plus the signal.
  int status() const;
  // Ends this process in the way that it ended.
  [[noreturn]] void end_alike() const;

 private:
  void reap(int options);

  std::optional<int> m_wait_status;
};

}  // namespace ibdoctor::sys
