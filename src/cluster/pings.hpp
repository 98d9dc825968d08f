#pragma once

#include "assess/profile.hpp"
#include "cluster/gather.hpp"
#include "model/saved_ping.hpp"
#include "sys/ticket.hpp"

namespace ibdoctor::cluster {

// What a `ping --listen` prints once it has started. Nothing if it ends or stays silent instead.
std::optional<sys::Ticket> await_ticket(sys::Program& far_end, std::chrono::seconds patience);

enum class Coverage { few_rounds, all_pairs };

struct Pinged {
  std::vector<PairResult> results{};
  std::vector<SavedPing> measured{};
};

// Pings among the nodes of each network that have a usable port. `options` go to both ends.
Pinged ping_nodes(const Launcher& launcher, const std::vector<assess::Profile>& nodes, Coverage coverage,
                  const Strings& options, const Tell& tell);

}  // namespace ibdoctor::cluster
