#pragma once

#include "model/ping.hpp"

namespace ibdoctor {

inline constexpr int k_pings_schema = 1;

// A ping without the nodes' facts, which their snapshots hold.
struct SavedPing {
  int schema = 0;
  BySide<std::string> hosts{};
  int round = 0;
  std::vector<Trial> trials{};
  std::vector<Speed> speeds{};
  std::string lost{};
  BySide<std::map<std::string, Counters>> rises{};  // by port
};

SavedPing saved_form(const Ping& ping, int round);
Ping restored(const SavedPing& saved, BySide<Node> nodes);

// One line, with its end.
std::string to_line(const SavedPing& ping);
// Throws an Error for a damaged line. One of a newer schema gives only its `schema`.
SavedPing saved_ping_in(std::string_view line);

}  // namespace ibdoctor
