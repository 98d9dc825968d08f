#include "collect/adapter_files.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "collect/flow_control.hpp"
#include "collect/pci_tree.hpp"
#include "util/lists.hpp"

namespace ibdoctor::collect {
namespace {

// "4: ACTIVE". The number counts, since the names changed between kernels.
PortState port_state(std::string_view text) {
  const int number = leading_number<int>(text).value_or(0);
  if (number == 5) return PortState::active;  // ACTIVE_DEFER
  return number >= 1 && number <= 4 ? static_cast<PortState>(number) : PortState::unknown;
}

PhysicalState physical_state(std::string_view text) {
  const int number = leading_number<int>(text).value_or(0);
  return number >= 1 && number <= 7 && !has(text, "ACTIVE") ? static_cast<PhysicalState>(number)
                                                            : PhysicalState::unknown;
}

enum class Slot { empty, used, last_wanted };

// Calls `take(index, text)` for each slot. False if the table could not be read.
template <typename Take>
bool read_slots(sys::Tree& tree, const std::string& folder, const TableReach& reach, Take take) {
  bool any_read = false;
  const auto read_slot = [&](int index) {
    const std::string text = tree.value(fmt::format("{}/{}", folder, index));
    any_read = any_read || !text.empty();
    return take(index, text);
  };
  if (reach.whole_tables) {
    for (const std::string& name : tree.list(folder).value_or(Strings{})) {
      if (read_slot(leading_number<int>(name).value_or(-1)) == Slot::last_wanted) break;
    }
    return any_read;
  }
  for (unsigned index = 0, empty = 0; empty < k_empty_slots_at_end; ++index) {
    const Slot slot = read_slot(static_cast<int>(index));
    if (slot == Slot::last_wanted) break;
    empty = slot == Slot::used ? 0 : empty + 1;
  }
  return any_read;
}

// No later GID is better than one of RoCE v2 for an IPv4 address, or than the first of InfiniBand.
std::optional<std::vector<Gid>> read_gids(sys::Tree& tree, const std::string& port, Link link,
                                          const TableReach& reach) {
  std::vector<Gid> gids;
  const bool known = read_slots(tree, port + "/gids", reach, [&](int index, const std::string& text) {
    if (!Address::parse(text) || text.ends_with(":0000:0000:0000:0000")) return Slot::empty;
    gids.push_back({index, text});
    Gid& gid = gids.back();
    if (link == Link::infiniband) return reach.all_gids ? Slot::used : Slot::last_wanted;
    if (!reach.all_gids && gid.address().is_link_local()) return Slot::used;
    const std::string type = tree.value(fmt::format("{}/gid_attrs/types/{}", port, index));
    gid.roce_version = type.ends_with("v2") ? 2 : type.ends_with("v1") ? 1 : 0;
    if (reach.all_gids || gid.roce_version != 1)
      gid.interface = tree.value(fmt::format("{}/gid_attrs/ndevs/{}", port, index));
    return !reach.all_gids && gid.roce_version == 2 && gid.address().is_ipv4() ? Slot::last_wanted : Slot::used;
  });
  // Where there is no better one, the choice among link-local ones needs their versions.
  if (known && !reach.all_gids && link != Link::infiniband && !gids.empty() &&
      std::ranges::all_of(gids, [](const Gid& gid) { return gid.address().is_link_local(); }))
    return read_gids(tree, port, link, {.whole_tables = reach.whole_tables});
  return known ? std::optional(gids) : std::nullopt;
}

std::optional<std::map<int, int>> read_pkeys(sys::Tree& tree, const std::string& port, const TableReach& reach) {
  std::map<int, int> pkeys;
  const bool known = read_slots(tree, port + "/pkeys", reach, [&](int index, const std::string& text) {
    const int key = leading_number<std::uint16_t>(text, 16).value_or(0);
    return key % 0x8000 != 0 && pkeys.emplace(index, key).second ? Slot::used : Slot::empty;
  });
  return known ? std::optional(pkeys) : std::nullopt;
}

Counters read_counters(sys::Tree& tree, const std::string& port) {
  Counters counters;
  for (const char* folder : {"/counters", "/hw_counters"}) {
    for (const std::string& path : tree.files_in(port + folder)) {
      // It is a setting: for how long the kernel keeps a reading.
      if (base_name(path) == "lifespan") continue;
      if (const auto count = leading_number(tree.value(path))) counters.emplace(base_name(path), *count);
    }
  }
  return counters;
}

Port read_port(sys::Tree& tree, const std::string& folder, const TableReach& reach) {
  Port port{.number = leading_number<int>(base_name(folder)).value_or(0)};
  port.state = port_state(tree.value(folder + "/state"));
  if (reach.identity) port.physical_state = physical_state(tree.value(folder + "/phys_state"));
  // Kernels from before RoCE have no link_layer file.
  port.link = tree.exists(folder + "/link_layer")
                  ? from_name<Link>(lower(tree.value(folder + "/link_layer"))).value_or(Link::unknown)
                  : Link::infiniband;
  const std::string rate = tree.value(folder + "/rate");  // "56 Gb/sec (4X FDR)"
  port.gbps = leading_decimal(rate);
  port.lanes = leading_number<int>(cut(rate, "(").second);
  if (port.link != Link::ethernet && reach.identity) {
    port.lid = leading_number<int>(tree.value(folder + "/lid"), 16);
    port.sm_lid = leading_number<int>(tree.value(folder + "/sm_lid"), 16);
  }
  if (port.link != Link::ethernet && reach.pkeys) port.pkeys = read_pkeys(tree, folder, reach);
  if (reach.identity || port.state != PortState::down) port.gids = read_gids(tree, folder, port.link, reach);
  if (reach.counters) port.counters = read_counters(tree, folder);
  if (reach.identity && port.state == PortState::active && !or_none(port.gids).empty() &&
      !port.gids->front().interface.empty())
    port.flow_control = read_flow_control(tree, port.gids->front().interface);
  return port;
}

PciLink read_pci_link(sys::Tree& tree, const std::string& prefix) {
  return {leading_number<int>(tree.value(prefix + "_link_width")), leading_decimal(tree.value(prefix + "_link_speed"))};
}

std::optional<Pci> read_pci(sys::Tree& tree, const std::string& device, const TableReach& reach) {
  if (!tree.exists(device + "/numa_node") && !tree.exists(device + "/vendor") &&
      !tree.exists(device + "/max_link_width")) {
    return std::nullopt;
  }
  const std::string path = tree.resolve(device).value_or("");
  const std::string address = base_name(path);
  const auto numa_node = leading_number<int>(tree.value(device + "/numa_node"));
  return Pci{.address = has(address, ":") ? address : "",
             .numa_node = numa_node >= 0 ? numa_node : std::nullopt,
             .current = reach.identity ? read_pci_link(tree, device + "/current") : PciLink{},
             .capable = reach.identity ? read_pci_link(tree, device + "/max") : PciLink{},
             .virtual_function = !tree.link_name(device + "/physfn").empty(),
             .bridges = bridges_in(path)};
}

// Only root can read the VPD, and the card takes its time.
bool manages_switches(sys::Tree& tree, const Adapter& adapter, const TableReach& reach) {
  const std::string path = adapter.source + "/device/vpd";
  const bool may_read = !tree.live() || (reach.identity && geteuid() == 0);
  if (!may_read || adapter.pci->virtual_function || !tree.exists(path)) return false;
  const bool is_marked = has(tree.value(path), "SMDL=SW_MNG");
  tree.failures().erase(path);
  return is_marked;
}

std::string driver_of(sys::Tree& tree, const std::string& device) {
  std::string linked = tree.link_name(device + "/driver");
  if (!linked.empty()) return linked;
  return std::string(cut(cut(tree.value(device + "/uevent"), "DRIVER=").second, "\n").first);
}

}  // namespace

void reread_port(sys::Tree& tree, const Adapter& adapter, Port& port) {
  const std::string folder = fmt::format("{}/ports/{}", adapter.source, port.number);
  port.state = port_state(tree.value(folder + "/state"));
  std::erase_if(port.counters, [](const auto& counter) { return kind_of_counter(counter.first) == nullptr; });
  for (auto& [name, count] : port.counters) {
    const auto count_in = [&, &file = name](std::string_view part) {
      return leading_number(tree.value(fmt::format("{}/{}/{}", folder, part, file)));
    };
    const auto standard = kind_of_counter(name)->most > 0 ? count_in("counters") : std::nullopt;
    count = standard ? *standard : count_in("hw_counters").value_or(count);
  }
}

Adapter read_adapter(sys::Tree& tree, Adapter adapter, const TableReach& reach) {
  const std::string& folder = adapter.source;
  adapter.driver = driver_of(tree, folder + "/device");
  if (reach.identity) {
    if (!adapter.driver.empty()) adapter.driver_version = tree.value("/sys/module/" + adapter.driver + "/version");
    adapter.model = tree.value(folder + "/hca_type");
    adapter.firmware = tree.value(folder + "/fw_ver");
    adapter.guid = tree.value(folder + "/node_guid");
    adapter.system_guid = tree.value(folder + "/sys_image_guid");
  }
  adapter.board_id = tree.value(folder + "/board_id");
  adapter.pci = read_pci(tree, folder + "/device", reach);
  for (const std::string& port : tree.files_in(folder + "/ports"))
    adapter.ports.push_back(read_port(tree, port, reach));
  const bool has_infiniband = contains(map_to(adapter.ports, &Port::link), Link::infiniband);
  if (reach.identity || !has_infiniband) adapter.iwarp = tree.value(folder + "/node_type").ends_with("RNIC");
  if (adapter.pci && has_infiniband) adapter.pci->manages_switches = manages_switches(tree, adapter, reach);
  return adapter;
}

}  // namespace ibdoctor::collect
