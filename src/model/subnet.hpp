#pragma once

#include "model/adapter.hpp"
#include "util/lists.hpp"

// An InfiniBand fabric: its switches, adapters and cables, as they were discovered or read from a dump.
namespace ibdoctor {

enum class LaneSpeed { unknown, sdr, ddr, qdr, fdr10, fdr, edr, hdr, ndr, xdr };
constexpr auto names_of(LaneSpeed) {
  return "unknown SDR DDR QDR FDR10 FDR EDR HDR NDR XDR";
}

struct LinkRate {
  int lanes = 0;  // 0 if it is not known
  LaneSpeed speed{};

  bool operator==(const LinkRate&) const = default;
  // Of data, so that QDR is slower than FDR10. It is 0 if the lanes are not known, and without a speed, that of SDR.
  int gbps() const;
  std::string text() const;  // "4X EDR"
};

// These two read the bits of PortInfo. Of several speeds, the fastest counts.
int lanes_in(unsigned width_bits);
LaneSpeed speed_in(unsigned base_bits, unsigned extended_bits);

enum class DeviceType { adapter, switch_chip, router };
constexpr auto names_of(DeviceType) {
  return "adapter switch router";
}

// Where a plug is.
struct Jack {
  size_t device = 0;  // its index in the subnet
  int port = 0;

  auto operator<=>(const Jack&) const = default;
};

// What is known of the far end of a port's cable.
enum class FarSide { none, known, silent, unread };
constexpr auto names_of(FarSide) {
  return "none known silent unread";
}

struct DevicePort {
  int number = 0;
  std::string guid{};  // of an adapter's port
  std::optional<int> lid{};
  PortState state{};
  LinkRate rate{};
  LaneSpeed best_speed{};  // that it supports
  FarSide far_side{};      // silent: the link is up, and nothing answers. unread: the port itself gave no answer
  Jack peer{};
  std::optional<Counters> counters{};  // those that are not 0, by their names in sysfs
  Counters rises{};
};

struct Device {
  std::string guid{};  // "0x" and 16 digits
  DeviceType type{};
  std::string description{};  // any text, which the device itself has chosen
  int model = 0;              // its device id; 0 if it is not known
  std::optional<int> lid{};   // of a switch
  std::vector<DevicePort> ports{};
  int lost_datagrams = 0;  // of those sent to it or through it, if it is to blame for them
  int datagrams = 0;

  bool is_switch() const { return type == DeviceType::switch_chip; }
  const DevicePort* find(int number) const;
  // Adds it if it is new.
  DevicePort& port(int number);
};

enum class ManagerState { inactive, discovering, standby, master, silent };
constexpr auto names_of(ManagerState) {
  return "inactive discovering standby master silent";
}

struct Manager {
  Jack place{};
  ManagerState state{};
};

// How far the list of cables can be trusted. An unproven one may have been cut off without a trace.
enum class Completeness { partial, unproven, whole };
constexpr auto names_of(Completeness) {
  return "partial unproven whole";
}

struct Subnet {
  std::vector<Device> devices{};
  std::optional<std::vector<Manager>> managers{};
  Completeness completeness{};
  std::optional<double> time{};
  double watched_seconds = 0;  // in which the `rises` were counted
  size_t counted_ports = 0;    // whose counters were read, even if they are not listed
  Strings damage{};            // what shows that a dump is damaged or cut off
  Strings remarks{};

  const DevicePort& at(Jack jack) const { return *devices[jack.device].find(jack.port); }
  DevicePort& port(Jack jack) { return devices[jack.device].port(jack.port); }
  // Of a switch, or of an adapter's port. 0 if it has none or it is not known.
  int lid_at(Jack jack) const;
  size_t count(DeviceType type) const;
  // False, and nothing is changed, if either port leads somewhere else already.
  bool connect(Jack one, Jack other);
};

// The far end of a local port's cable.
struct Neighbour {
  std::string description{};
  int port = 0;
};

std::string guid_text(std::uint64_t guid);
// 0 and 65535 stand for none, and the numbers between 49151 and that are for multicast.
inline bool is_assigned(std::optional<int> lid) {
  return lid > 0 && lid < 0xc000;
}

inline constexpr int k_subnet_schema = 1;

std::string to_saved_subnet(const Subnet& subnet);
bool is_saved_subnet(std::string_view text);
// Throws an Error that starts with `name` if it is damaged, or of a newer schema.
Subnet from_saved_subnet(std::string_view text, std::string_view name);

}  // namespace ibdoctor
