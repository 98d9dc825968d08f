#pragma once

#include "model/cluster.hpp"
#include "model/subnet.hpp"

namespace ibdoctor {

struct SwitchRow {
  size_t device = 0;
  std::string name{};
  std::string guid{};
  int level = 0;    // 1 for a leaf
  Strings hosts{};  // that have a name, and are cabled to it
  size_t unnamed_adapters = 0;
  std::map<size_t, size_t> cables{};  // to other switches, by their devices
};

struct FabricReport {
  Report report{};
  size_t adapters = 0;
  size_t links = 0;
  std::vector<SwitchRow> switches{};  // by level, and within it with those that share their uplinks together
  std::vector<NodeRow> hosts{};
  Strings managers{};
  std::optional<double> time{};
  bool is_whole = false;
};

}  // namespace ibdoctor
