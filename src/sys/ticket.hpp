#pragma once

#include <optional>

#include <fmt/format.h>

#include "util/text.hpp"

namespace ibdoctor::sys {

// Admits one peer to a listener. It travels only over standard streams, so that no process list shows it.
struct Ticket {
  static constexpr std::string_view k_mark = "ibdoctor-ticket-";
  static constexpr size_t k_token_size = 32;

  int port = 0;
  std::string token{};

  std::string text() const { return fmt::format("{}{}-{}", k_mark, port, token); }

  // Whatever a login or a paste has put around it.
  static std::optional<Ticket> in(std::string_view text) {
    const auto [port, rest] = cut(cut(text, k_mark).second, "-");
    const auto number = leading_number<std::uint16_t>(port);
    if (!number || rest.size() < k_token_size) return std::nullopt;
    return Ticket{*number, std::string(rest.substr(0, k_token_size))};
  }
};

}  // namespace ibdoctor::sys
