#include "stacks/interfaces.hpp"

#include <fmt/format.h>

namespace ibdoctor::stacks {
namespace {

bool may_have_address(const Interface& interface) {
  return interface.addresses != Strings{} && interface.up != false;
}

bool covers_interface(const std::string& subnet, const Interface& interface) {
  const auto network = Address::parse(subnet);
  const auto is_inside = [&](const std::string& address) {
    return network->covers(Address::parse(address).value_or(Address{}));
  };
  return network && (!interface.addresses || std::ranges::any_of(*interface.addresses, is_inside));
}

std::optional<InterfaceFault> include_fault(const Node& node, const Setting& include) {
  bool leads_out = false;
  for (const std::string& entry : split(include.value, ",")) {
    const bool is_name = std::isalpha(static_cast<unsigned char>(entry.front())) != 0;
    const auto chosen = filter(*node.interfaces, [&](const Interface& one) {
      return may_have_address(one) && (is_name ? one.name == cut(entry, ":").first : covers_interface(entry, one));
    });
    if (chosen.empty() && is_name)
      return InterfaceFault{include, fmt::format("names {}, which {}", entry,
                                                 node.interface(entry) != nullptr ? "is down or has no address"
                                                                                  : "this node does not have")};
    if (chosen.empty() && !has(include.value, ","))
      return InterfaceFault{include, "matches no interface, so all are used", false};
    leads_out = leads_out || std::ranges::any_of(
                                 chosen, [](const Interface& one) { return one.name != "lo" && !is_host_only(one); });
  }
  return leads_out ? std::nullopt
                   : std::optional(InterfaceFault{include, "names no interface that leads to another node"});
}

}  // namespace

std::optional<InterfaceFault> open_mpi_interface_fault(const Node& node, const Settings& settings,
                                                       const std::string& prefix) {
  const auto include = settings.find(prefix + "_if_include");
  const auto exclude = settings.find(prefix + "_if_exclude");
  if (include && exclude)
    return InterfaceFault{*exclude, fmt::format("is set together with {}, which Open MPI refuses", include->name)};
  return include && node.interfaces ? include_fault(node, *include) : std::nullopt;
}

std::optional<InterfaceFault> nccl_interface_fault(const Node& node, const Settings& settings) {
  const auto setting = settings.find("NCCL_SOCKET_IFNAME");
  if (!setting || !node.interfaces) return std::nullopt;
  const bool exact = trim(setting->value, "^").starts_with('=');
  const auto is_allowed = [&](const Interface& interface) {
    const auto names_it = [&](const std::string& word) {
      return exact ? interface.name == word : interface.name.starts_with(word);
    };
    return may_have_address(interface) &&
           std::ranges::any_of(split(trim(setting->value, "^="), ","), names_it) != setting->value.starts_with('^');
  };
  return std::ranges::any_of(*node.interfaces, is_allowed)
             ? std::nullopt
             : std::optional(InterfaceFault{*setting, "matches no interface with an address"});
}

bool is_host_only(const Interface& interface) {
  return interface.name.starts_with("docker") || interface.name.starts_with("virbr") ||
         interface.name.starts_with("podman");
}

std::vector<Interface> routable_interfaces(const Node& node) {
  return filter(or_none(node.interfaces),
                [](const Interface& one) { return may_have_address(one) && one.name != "lo" && !is_host_only(one); });
}

}  // namespace ibdoctor::stacks
