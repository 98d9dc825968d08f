#pragma once

#include "model/adapter.hpp"
#include "model/stack.hpp"

namespace ibdoctor::stacks {

inline constexpr int k_full_member = 0x8000;

// Whether a P_Key setting is known to select nothing in the port's table.
inline bool misses_partition(const std::optional<Setting>& setting, const Port& port) {
  if (!setting || setting->value == "auto" || port.link != Link::infiniband || !port.pkeys || port.pkeys->empty())
    return false;
  const bool hexadecimal =
      setting->value.starts_with("0x") || is_one_of(setting->name, {"UCX_IB_PKEY", "MV2_DEFAULT_PKEY"});
  const int number = leading_number<int>(setting->value, hexadecimal ? 16 : 10).value_or(0);
  if (number == 0) return false;
  if (setting->name == "NCCL_IB_PKEY") return !port.pkeys->contains(number);
  if (setting->name == "UCX_IB_PKEY" && number >= k_full_member) return true;
  return std::ranges::none_of(*port.pkeys,
                              [&](const auto& slot) { return slot.second % k_full_member == number % k_full_member; });
}

}  // namespace ibdoctor::stacks
