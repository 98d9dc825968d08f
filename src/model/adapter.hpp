#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/counters.hpp"
#include "model/probe.hpp"
#include "util/address.hpp"
#include "util/names.hpp"

// In all facts, an empty optional or an empty string means "unknown", and an empty list means "there are none".
namespace ibdoctor {

enum class PortState { unknown, down, init, armed, active };
constexpr auto names_of(PortState) {
  return "unknown down init armed active";
}

// In the order of the kernel's numbers.
enum class PhysicalState { unknown, sleep, polling, disabled, training, link_up, recovery, test };
constexpr auto names_of(PhysicalState) {
  return "unknown sleep polling disabled training link-up recovery test";
}

enum class Link { unknown, infiniband, ethernet };
constexpr auto names_of(Link) {
  return "unknown infiniband ethernet";
}

struct Gid {
  int index = 0;
  std::string value{};
  int roce_version = 0;  // 0 when unknown
  std::string interface{};

  Address address() const { return Address::parse(value).value_or(Address{}); }
};

// The top bit of a P_Key.
inline constexpr int k_full_member = 0x8000;

struct Port {
  int number = 1;
  PortState state{};
  PhysicalState physical_state{};
  Link link{};
  std::optional<double> gbps{};
  std::optional<int> lanes{};
  std::optional<int> lid{};
  std::optional<int> sm_lid{};
  std::optional<std::vector<Gid>> gids{};     // the slots in use
  std::optional<std::map<int, int>> pkeys{};  // the slots in use, by index
  Counters counters{};
  Counters rises{};  // during --interval
  std::optional<int> mtu{};
  std::optional<Probe> probe{};
  std::optional<Strings> interfaces{};
  std::map<std::string, std::string> flow_control{};  // RoCE's settings, by their names in words
};

// What a port is for. A side port serves storage or the front end.
enum class PortRole { rail, side, management, other_job };
constexpr auto names_of(PortRole) {
  return "rail side management not-this-job";
}

struct PciLink {
  std::optional<int> lanes{};
  std::optional<double> gigatransfers{};
};

struct Pci {
  std::string address{};
  std::optional<int> numa_node{};
  PciLink current{};
  PciLink capable{};
  bool virtual_function = false;
  Strings bridges{};              // the addresses of those above it, from the root port down
  std::string iommu{};            // the type of its group, such as "identity" or "DMA"
  bool manages_switches = false;  // its VPD says that it reaches only the NVSwitches
};

struct GpuPlace {
  std::string address{};
  Strings bridges{};
  std::optional<int> numa_node{};
};

struct PciTree {
  std::vector<GpuPlace> gpus{};
  Strings redirecting_bridges{};  // of those above a GPU or an adapter, the ones that are known to have ACS on
  // A virtual machine, or a processor other than x86, may need ACS and the IOMMU as they are.
  std::optional<bool> is_bare_x86{};
};

struct Adapter {
  std::string name{};
  std::string source{};  // its sysfs folder, or the line of a paste
  std::string driver{};
  std::string driver_version{};  // which only vendors' and old kernels' drivers state
  std::string model{};
  std::string board_id{};
  std::string firmware{};
  std::string guid{};
  bool iwarp = false;
  std::string verbs_node{};  // "uverbs0"
  std::optional<Pci> pci{};
  std::vector<Port> ports{};
  std::string system_guid{};  // which all functions of a card share
};

// A PCI card with no RDMA device.
struct Card {
  std::string address{};
  std::string id{};  // "15b3:101b"
  std::string driver{};
  bool infiniband = false;  // or Omni-Path; else Ethernet, on which RDMA may be off by choice
};

struct Interface {
  std::string name{};
  bool ipoib = false;
  std::optional<bool> up{};
  std::optional<int> mtu{};
  std::optional<Strings> addresses{};  // IPv4, as "192.0.2.7/24"
  bool has_ipv6 = false;
};

}  // namespace ibdoctor
