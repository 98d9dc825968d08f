#include "model/job.hpp"
#include "stacks/device_settings.hpp"
#include "stacks/gid.hpp"
#include "stacks/interfaces.hpp"
#include "stacks/ports.hpp"
#include "stacks/run/draft.hpp"

namespace ibdoctor::stacks::run {
namespace {

constexpr std::string_view k_wrong_device = "does not name usable ports of this node's fabric";

// For a stack that takes only one card, the node's ranks share the rails out.
PortRef own_rail(const Draft& draft) {
  return draft.ports[static_cast<size_t>(std::max(local_rank_of(draft.node->subject.environment).value_or(0), 0)) %
                     draft.ports.size()];
}

bool stands(const Draft& draft, std::string_view name) {
  const auto choice = device_choice(*draft.node, draft.settings, name);
  return choice && is_sound(*draft.node, *choice);
}

void pin(Draft& draft, const std::string& name, const Ports& ports, const Strings& more = {}) {
  if (stands(draft, name)) return;
  Strings words{spell_ports(name, ports)};
  append(words, more);
  draft.overrule(name, join(words, ","), k_wrong_device);
}

// openib withdraws if more than one of its four lists is set.
void pin_openib(Draft& draft) {
  if (draft.settings.find("btl_openib_ipaddr_include") || draft.settings.find("btl_openib_ipaddr_exclude")) return;
  if (!draft.settings.find("btl_openib_if_include") && stands(draft, "btl_openib_if_exclude")) return;
  draft.overrule("btl_openib_if_exclude", "", k_wrong_device);
  pin(draft, "btl_openib_if_include", draft.ports);
}

size_t index_of(const Node& node, const Adapter& adapter) {
  return static_cast<size_t>(&adapter - node.adapters->data());
}

void pin_by_number(Draft& draft) {
  const Node& node = *draft.node;
  const PortRef rail = own_rail(draft);
  if (may_be_in_use(node, StackKind::mvapich) && rail.adapter->ports.size() > 1 &&
      !draft.settings.find("MV2_DEFAULT_PORT"))
    draft.set("MV2_DEFAULT_PORT", std::to_string(rail->number));
  if (may_be_in_use(node, StackKind::mvapich) && rail->link == Link::ethernet) draft.set("MV2_USE_RoCE", "1");
  // Platform MPI counts both cards and ports from 0.
  if (may_be_in_use(node, StackKind::platform_mpi) && !draft.settings.find("MPI_IB_CARD_ORDER")) {
    draft.set("MPI_IB_CARD_ORDER", join(map_to(draft.ports,
                                               [&](PortRef port) {
                                                 return fmt::format("{}:{}", index_of(node, *port.adapter),
                                                                    port->number - 1);
                                               }),
                                        ","));
  }
}

void pin_gid(Draft& draft) {
  const Node& node = *draft.node;
  const bool roce = draft.ports.front()->link == Link::ethernet && !is_iwarp(*draft.ports.front().adapter);
  const auto index = roce ? common_gid_index(node, draft.ports) : std::nullopt;
  for (const auto& [name, stack] : k_gid_settings) {
    if (!is_read(node, name, stack)) continue;
    const auto current = draft.settings.find(name);
    const auto is_unfit = [&](PortRef port) {
      const Gid* gid = gid_at(*port.port, leading_number<int>(current->value).value_or(-1));
      return names_empty_gid(current, *port.port) || (roce && gid != nullptr && gid->address().is_link_local() &&
                                                      !best_gid(node, *port.port)->address().is_link_local());
    };
    if (current ? !std::ranges::any_of(draft.ports, is_unfit) : !index) continue;
    const std::string automatic = stack == StackKind::ucx ? "auto" : stack == StackKind::nccl ? "-1" : "0";
    draft.overrule(std::string(name), index ? std::to_string(*index) : automatic,
                   "names a GID that does not reach other nodes");
  }
}

// PSM shares a node's cards out by itself, unless one is to be left out.
void pin_psm(Draft& draft, Path path) {
  const std::string& name = own_rail(draft).adapter->name;
  const std::string unit = name.substr(name.find_last_not_of("0123456789") + 1);
  const std::string variable = path == Path::psm2 ? "HFI_UNIT" : "IPATH_UNIT";
  const bool has_kernel_name = name.starts_with(hardware_of(*own_rail(draft).adapter).prefix);
  const bool takes_all = draft.ports.size() > 1 && draft.ports.size() == judged_ports(*draft.node).size();
  if (has_kernel_name && !takes_all && !draft.settings.find(variable)) draft.set(variable, unit);
}

}  // namespace

void pin_devices(Draft& draft) {
  const Node& node = *draft.node;
  if (const Path path = hardware_of(*draft.ports.front().adapter).path; path != Path::verbs)
    return pin_psm(draft, path);
  if (is_read(node, "btl_openib_if_include", StackKind::open_mpi)) pin_openib(draft);
  if (may_be_in_use(node, StackKind::ucx) && !is_iwarp(*draft.ports.front().adapter)) {
    pin(draft, "UCX_NET_DEVICES", draft.ports,
        draft.allow_tcp ? map_to(routable_interfaces(node), &Interface::name) : Strings{});
  }
  pin(draft, "NCCL_IB_HCA", draft.ports);
  const bool takes_all = draft.ports.size() > 1 && draft.ports == filter(ports_of(node), std::mem_fn(&PortRef::active));
  for (const auto& [name, stack] : {std::pair{"FI_VERBS_DEVICE_NAME", StackKind::libfabric},
                                    {"MV2_IBA_HCA", StackKind::mvapich},
                                    {"I_MPI_OFA_ADAPTER_NAME", StackKind::intel_mpi}}) {
    const bool takes_one = stack == StackKind::libfabric;
    const bool left_to_it = takes_one && takes_all && !draft.settings.find(name);
    const bool through_libfabric = takes_one && node.stack(StackKind::intel_mpi) != nullptr;
    if ((may_be_in_use(node, stack) || through_libfabric) && !left_to_it)
      pin(draft, name, takes_one ? Ports{own_rail(draft)} : draft.ports);
  }
  pin_by_number(draft);
  pin_gid(draft);
}

}  // namespace ibdoctor::stacks::run
