#pragma once

#include <stdexcept>

#include <fmt/format.h>

namespace ibdoctor {

// The command cannot go on. The message is one line that names the cause, and the exit status is 3.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> message, Args&&... args)
      : std::runtime_error(fmt::format(message, std::forward<Args>(args)...)) {}
};

}  // namespace ibdoctor
