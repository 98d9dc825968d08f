#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ibdoctor {

// An IP address or a GID, with the length of its network. IPv4 is held as ::ffff:a.b.c.d, as RoCE holds it.
struct Address {
  std::array<std::uint8_t, 16> bytes{};
  int prefix_bits = 128;

  // Reads "192.0.2.7", "192.0.2.0/24", "fe80::1/64" or a GID as sysfs prints it.
  static std::optional<Address> parse(std::string_view text);

  bool is_ipv4() const;
  bool is_link_local() const;
  bool covers(const Address& other) const;

  // The shortest form, without the network's length.
  std::string text() const;
};

}  // namespace ibdoctor
