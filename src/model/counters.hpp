#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>

#include "util/names.hpp"

namespace ibdoctor {

// By the names of their files in sysfs.
using Counters = std::map<std::string, std::uint64_t>;

// What it means when a counter rises.
enum class Sign {
  bytes_sent,
  bytes_received,
  packets_sent,
  packets_received,
  damage,      // this cable or port has changed bits
  retraining,  // this link had so many errors that it had to recover
  link_drop,
  carrier_change,  // a drop counts twice: down, and up again
  loss,            // a packet did not arrive, on whichever link of its way
  resend,          // no answer came in time: a packet was lost, or the peer is busy or gone
  duplicate,       // a peer has sent a packet again, since it saw no answer
  give_up,         // a connection has failed, as when its peer has ended
  wait,            // in ticks, whose length depends on the device
  discard,         // a packet had waited too long
  slowdown,        // RoCE's congestion control is at work
  misuse,          // the application's own doing, such as posting no buffer
};
constexpr auto names_of(Sign) {
  return "bytes_sent bytes_received packets_sent packets_received damage retraining link_drop carrier_change loss "
         "resend duplicate give_up wait discard slowdown misuse";
}

using Signs = std::initializer_list<Sign>;

struct CounterKind {
  Sign sign{};
  std::uint64_t most = 0;  // at which it stops; 0 if it never does
  unsigned unit = 1;       // InfiniBand counts data in words of four bytes

  bool is_traffic() const { return sign <= Sign::packets_received; }
};

// The interface's, which stands among those of its Ethernet port.
inline constexpr const char* k_carrier_changes = "carrier_changes";

// Null for a counter that says nothing about a link.
const CounterKind* kind_of_counter(std::string_view name);

// Drivers may count the same traffic under several names, so for traffic this is the largest count, and not the sum.
std::uint64_t count_of(const Counters& counters, Sign sign);
// Those that are not 0, as "symbol_error +12, port_rcv_errors +3" for the prefix "+".
std::string listed(const Counters& counters, Signs signs, std::string_view prefix = "");
// The counters that have reached their maximum, and so can show nothing more.
Strings stuck_counters(const Counters& counters, Signs signs);

// By how much the counters that both readings have did rise. One that fell was reset, and is left out. If the count of
// traffic fell, the driver has started anew, and all are.
Counters rises_between(const Counters& before, const Counters& after);

// The same for readings that leave out the error counters that are 0, and may lack those for traffic. Waits mean
// nothing without the traffic, and are then left out.
Counters rises_between_sparse(Counters before, const Counters& after);

// What a port's counters did between two readings.
struct Growth {
  std::string port{};
  std::string source{};
  double seconds = 0;  // 0 if it is not known
  Counters rises{};
  bool went_down = false;  // the link was up at the first reading, and is down at the second

  std::uint64_t of(Sign sign) const { return count_of(rises, sign); }
  std::uint64_t packets() const { return of(Sign::packets_sent) + of(Sign::packets_received); }
  std::uint64_t bytes() const { return of(Sign::bytes_sent) + of(Sign::bytes_received); }
  std::uint64_t link_drops() const;
  // Whether anything but traffic was counted.
  bool has_events() const;
  // "mlx5_0:1: symbol_error +12 in 5 min, with 1.2 GiB of traffic".
  std::string described(Signs signs) const;

  void add(const Growth& later);
};

}  // namespace ibdoctor
