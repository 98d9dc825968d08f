#include "collect/interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include <bit>

#include <fmt/format.h>

namespace ibdoctor::collect {
namespace {

using AddressBook = std::map<std::string, Strings>;
using Owners = std::map<std::string, std::string>;

const std::string k_saved_addresses = "/sos_commands/networking/ip_-o_addr";
constexpr std::string_view k_ipoib_type = "32";

std::string with_length(in_addr address, in_addr_t mask) {
  return fmt::format("{}/{}", inet_ntoa(address), std::popcount(mask));
}

std::optional<AddressBook> live_addresses() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) return std::nullopt;
  const auto ipv4 = [](const sockaddr* address) { return reinterpret_cast<const sockaddr_in*>(address)->sin_addr; };
  AddressBook book;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    const std::string name(cut(entry->ifa_name, ":").first);  // "ib0:1" is a second address of ib0
    book[name].push_back(with_length(ipv4(entry->ifa_addr), ipv4(entry->ifa_netmask).s_addr));
  }
  freeifaddrs(list);
  return book;
}

// "4: ib0    inet 192.0.2.7/24 brd ..."
AddressBook addresses_in_ip_output(std::string_view text) {
  AddressBook book;
  for (const std::string_view line : lines_of(text)) {
    if (const Strings words = split(line); words.size() > 3 && words[2] == "inet") book[words[1]].push_back(words[3]);
  }
  return book;
}

// The trie lists the host's own addresses, and the route that covers one names its interface.
AddressBook addresses_in_routes(std::string_view trie, std::string_view routes) {
  Strings own;
  std::string_view previous;
  for (const std::string_view line : lines_of(trie)) {
    if (has(line, "/32 host LOCAL")) add_once(own, std::string(trim(cut(previous, "--").second)));
    previous = line;
  }
  AddressBook book;
  for (const std::string_view line : lines_of(routes)) {
    const Strings fields = split(line);
    const auto number = [&](size_t field) { return leading_number<in_addr_t>(fields[field], 16).value_or(0); };
    if (fields.size() < 8 || number(2) != 0 || number(7) == 0) continue;
    for (const std::string& text : own) {
      const in_addr address{inet_addr(text.c_str())};
      if ((address.s_addr & number(7)) == number(1)) add_once(book[fields[0]], with_length(address, number(7)));
    }
  }
  return book;
}

std::optional<AddressBook> read_addresses(sys::Tree& tree) {
  if (tree.live()) return live_addresses();
  if (const auto text = tree.read(k_saved_addresses)) return addresses_in_ip_output(*text);
  const auto trie = tree.read("/proc/net/fib_trie");
  const auto routes = tree.read("/proc/net/route");
  return trie && routes ? std::optional(addresses_in_routes(*trie, *routes)) : std::nullopt;
}

// The lines of if_inet6 end in the interface's name, and those of "ip -o addr" have it second.
Strings interfaces_with_ipv6(sys::Tree& tree) {
  Strings names;
  for (const std::string& line : split(tree.value("/proc/net/if_inet6"), "\n"))
    names.push_back(line.substr(line.rfind(' ') + 1));
  for (const std::string& line : split(tree.live() ? "" : tree.value(k_saved_addresses), "\n")) {
    if (const Strings words = split(line); words.size() > 3 && words[2] == "inet6") names.push_back(words[1]);
  }
  return names;
}

std::string net_file(const std::string& interface, std::string_view file) {
  return fmt::format("/sys/class/net/{}/{}", interface, file);
}

std::string last_guid(std::string hex) {
  std::erase(hex, ':');
  return hex.size() < 16 ? "" : hex.substr(hex.size() - 16);
}

// The interfaces of the same PCI function. IPoIB set only dev_id before Linux 4.20.
Strings sibling_interfaces(sys::Tree& tree, const Adapter& adapter, const Port& port) {
  Strings names;
  for (const std::string& path : tree.files_in(adapter.source + "/device/net")) {
    const int index = std::max(leading_number<int>(tree.value(path + "/dev_port")).value_or(0),
                               leading_number<int>(tree.value(path + "/dev_id"), 16).value_or(0));
    if (adapter.ports.size() == 1 || index == port.number - 1) names.push_back(base_name(path));
  }
  return names;
}

// An IPoIB interface's hardware address ends in the GUID of its port. `owners` holds those that have been read.
std::optional<Strings> ipoib_interfaces(sys::Tree& tree, const Host& host, const Port& port, Owners& owners) {
  if (!host.interfaces) return std::nullopt;
  const std::string guid = or_none(port.gids).empty() ? "" : last_guid(port.gids->front().value);
  Strings names;
  for (const Interface& interface : *host.interfaces) {
    if (!interface.ipoib) continue;
    std::string& owner = owners[interface.name];
    if (owner.empty()) owner = last_guid(tree.value(net_file(interface.name, "address")));
    if (guid.empty() || owner.empty()) return std::nullopt;
    if (owner == guid) names.push_back(interface.name);
  }
  return names;
}

std::optional<Strings> interfaces_of(sys::Tree& tree, const Host& host, const Adapter& adapter, const Port& port,
                                     Owners& owners) {
  Strings names;
  for (const Gid& gid : or_none(port.gids)) {
    if (!gid.interface.empty()) add_once(names, gid.interface);
  }
  if (names.empty()) names = sibling_interfaces(tree, adapter, port);
  if (names.empty()) names = split(tree.value(adapter.source + "/parent"));  // Soft-RoCE
  if (names.empty()) return port.link == Link::infiniband ? ipoib_interfaces(tree, host, port, owners) : std::nullopt;
  for (const std::string& name : Strings(names)) {
    if (const std::string bond = tree.link_name(net_file(name, "master")); !bond.empty()) add_once(names, bond);
  }
  return names;
}

}  // namespace

void read_carriers(sys::Tree& tree, Host& host) {
  if (!host.adapters) return;
  for (Adapter& adapter : *host.adapters) {
    for (Port& port : adapter.ports) {
      if (port.link != Link::ethernet || or_none(port.interfaces).empty()) continue;
      if (const auto count = leading_number(tree.value(net_file(port.interfaces->front(), k_carrier_changes))))
        port.counters[k_carrier_changes] = *count;
    }
  }
}

void read_interfaces(sys::Tree& tree, Host& host) {
  if (const auto names = tree.list("/sys/class/net")) {
    auto book = read_addresses(tree);
    const Strings with_ipv6 = interfaces_with_ipv6(tree);
    host.interfaces.emplace();
    for (const std::string& name : *names) {
      if (name == "bonding_masters") continue;
      const std::string state = tree.value(net_file(name, "operstate"));
      host.interfaces->push_back(
          {.name = name,
           .ipoib = tree.value(net_file(name, "type")) == k_ipoib_type,
           .up = state.empty() ? std::nullopt : std::optional(is_one_of(state, {"up", "unknown"})),
           .mtu = leading_number<int>(tree.value(net_file(name, "mtu"))),
           .addresses = book ? std::optional((*book)[name]) : std::nullopt,
           .has_ipv6 = contains(with_ipv6, name)});
    }
  }
  if (!host.adapters) return;
  Owners owners;
  for (Adapter& adapter : *host.adapters) {
    for (Port& port : adapter.ports) port.interfaces = interfaces_of(tree, host, adapter, port, owners);
  }
}

}  // namespace ibdoctor::collect
