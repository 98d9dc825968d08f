#pragma once

#include <stdexcept>

#include <fmt/format.h>

namespace ibdoctor {

inline constexpr int k_could_not_run = 3;

// The command cannot go on, and ends with that status. The message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

}  // namespace ibdoctor
