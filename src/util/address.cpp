#include "util/address.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "util/text.hpp"

namespace ibdoctor {
namespace {

constexpr Address k_ipv4_range{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96};
constexpr Address k_link_local_range{{0xfe, 0x80}, 10};

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
  const auto [host, length] = cut(text, "/");
  const bool ipv4 = !has(host, ":");
  Address address;
  if (inet_pton(AF_INET6, ((ipv4 ? "::ffff:" : "") + std::string(host)).c_str(), address.bytes.data()) != 1) return {};
  if (!has(text, "/")) return address;
  if (!is_digits(length) || length.size() > 3) return {};
  address.prefix_bits = *leading_number<int>(length) + (ipv4 ? k_ipv4_range.prefix_bits : 0);
  return address.prefix_bits <= 128 ? std::optional(address) : std::nullopt;
}

bool Address::is_ipv4() const {
  return k_ipv4_range.covers(*this);
}

bool Address::is_link_local() const {
  return k_link_local_range.covers(*this);
}

bool Address::covers(const Address& other) const {
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int bits = std::clamp(prefix_bits - 8 * static_cast<int>(i), 0, 8);
    if ((bytes.at(i) ^ other.bytes.at(i)) >> (8 - bits) != 0) return false;
  }
  return true;
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return is_ipv4() ? inet_ntop(AF_INET, &bytes[12], buffer.data(), buffer.size())
                   : inet_ntop(AF_INET6, bytes.data(), buffer.data(), buffer.size());
}

}  // namespace ibdoctor
