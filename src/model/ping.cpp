#include "model/ping.hpp"

#include <cstring>

#include <fmt/format.h>

namespace ibdoctor {

std::string Failure::text() const {
  return fmt::format("{}: {}", step, status.empty() ? std::strerror(error) : status);
}

}  // namespace ibdoctor
