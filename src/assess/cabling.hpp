#pragma once

#include "model/finding.hpp"
#include "model/subnet.hpp"

namespace ibdoctor::assess {

struct Cable {
  Jack lower{};  // the adapter, or the switch that is nearer to the hosts
  Jack upper{};
  LinkRate rate{};
};

// What a device is called, and where it stands.
struct Place {
  std::string name{};        // "leaf03", or "cn017 mlx5_0"
  std::string host{};        // empty for a switch, and for an adapter that no host has named
  std::string label{};       // "mlx5_0"
  std::string stem{};        // the host's name without its numbers, which hosts of one purpose share
  bool is_built_in = false;  // a switch's own aggregation node
  int level = 0;             // 0 for an adapter, and 1 for a leaf
};

// A subnet with all that follows from its cables. It refers to the subnets, which must outlive it.
struct Cabling {
  explicit Cabling(const Subnet& now, const Subnet* before = nullptr);

  const Subnet& subnet;
  const Subnet* earlier;      // for `diff`
  std::vector<Place> places;  // by device
  std::vector<Cable> cables;  // each once

  bool is_switch(size_t device) const { return subnet.devices[device].is_switch(); }
  // The number of cables to each neighbouring switch.
  const std::map<size_t, size_t>& switches_beside(size_t device) const { return m_switches_beside[device]; }
  // The named hosts whose traffic passes a device on its way up.
  Strings hosts_below(size_t device) const;

  // "leaf03 port 19", "cn017 mlx5_0".
  std::string text(Jack jack) const;
  // With the port at the cable's other end, if that is known.
  std::string cable_text(Jack jack) const;
  Plug plug(Jack jack) const;
  // Adds the cable at that port to a finding, with the hosts that depend on it.
  void add_cable(Jack jack, Finding& finding) const;

 private:
  void find_levels();

  std::vector<std::map<size_t, size_t>> m_switches_beside;
};

// Of a description such as "MF0;leaf03:MQM8700/U1".
std::string switch_name(std::string_view description);

// The value that most have, and how many have it. Of equally common ones, the greatest.
template <typename Value>
std::pair<Value, size_t> commonest(const std::vector<Value>& values) {
  std::map<Value, size_t> counts;
  for (const Value& value : values) ++counts[value];
  std::pair<Value, size_t> best{};
  for (const auto& [value, count] : counts) {
    if (count >= best.second) best = {value, count};
  }
  return best;
}

}  // namespace ibdoctor::assess
