#include "stacks/predict.hpp"

#include "stacks/open_mpi/route.hpp"
#include "stacks/ucx/route.hpp"
#include "util/error.hpp"

namespace ibdoctor::stacks {
namespace {

Route route_of_stack(Model& model) {
  const Node& node = model.node;
  if (node.stacks.empty()) return {.why = "no MPI library is known (name one with --stack)"};
  const Stack& top = *std::ranges::min_element(node.stacks, {}, &Stack::kind);
  if (!top.components || !top.release())
    return {.why = fmt::format("the version or build of {} is not known", top.title())};
  const auto needs_psm = [](PortRef port) { return hardware_of(*port.adapter).path != Path::verbs; };
  if (std::ranges::any_of(best_fabric(node), needs_psm))
    return {.why = "this adapter belongs to PSM, whose use is not modelled"};
  if (top.kind == StackKind::open_mpi) return open_mpi::route(model, top);
  if (top.kind == StackKind::ucx) return ucx::start(model).route;
  return {.why = top.title() + " is not modelled"};
}

// Unknown never counts as healthy.
Strings unknown_conditions(const Node& node, const Ports& ports) {
  Strings unknown;
  for (const PortRef port : ports) {
    const auto nodes = device_nodes_of(node, *port.adapter);
    if (!port.active()) add_once(unknown, "the port's state");
    if (!contains(map_to(nodes, &DeviceNode::access), Access::allowed)) add_once(unknown, "access to the device");
  }
  if (!lockable_memory(node)) unknown.emplace_back("the memlock limit");
  return unknown;
}

Stack parse_stack(const std::string& specification) {
  const auto [name, version] = cut(specification, "@");
  const auto kind = from_name<StackKind>(lower(name));
  if (!kind) throw Error("unknown stack '{}'; use one of {}", name, join(all_names<StackKind>()));
  if (has(specification, "@") && !Version::parse(version))
    throw Error("'{}' is no version; write it as in {}@4.1.4", version, name);
  return {*kind, std::string(version), "--stack", Strings{}};
}

}  // namespace

Verdict predict(const Node& node, const Settings& settings) {
  if (!node.adapters) return {.why = "the node's adapters are not known"};
  if (const Strings foreign = foreign_fabrics(node); !foreign.empty() && best_fabric(node).empty()) {
    return {.why = fmt::format("ibdoctor does not judge {}", in_words(foreign))};
  }
  Model model{node, settings};
  Route route = route_of_stack(model);
  if (const Strings unknown = unknown_conditions(node, route.ports);
      route.transport == Transport::rdma && !unknown.empty()) {
    route.transport = Transport::unknown;
    route.why = fmt::format("{} would take {}, but {} could not be read", route.through,
                            in_words(port_names(route.ports)), in_words(unknown));
  }
  return {route.transport, port_names(route.ports), route.through, route.why, std::move(model.decisions)};
}

std::vector<Stack> assumed_stacks(const Strings& specifications) {
  std::vector<Stack> stacks = map_to(specifications, parse_stack);
  const bool with_ucx = contains(map_to(stacks, &Stack::kind), StackKind::ucx);
  for (Stack& stack : stacks) {
    if (stack.kind == StackKind::ucx) stack.components = {"ib", "rdmacm"};
    if (stack.kind == StackKind::open_mpi) {
      stack.components =
          stack.release() ? std::optional(open_mpi::default_components(*stack.release(), with_ucx)) : std::nullopt;
    }
  }
  return stacks;
}

Strings foreign_fabrics(const Node& node) {
  Strings fabrics = node.other_fabrics;
  for (const Adapter& adapter : or_none(node.adapters)) {
    if (hardware_of(adapter).path == Path::foreign) add_once(fabrics, hardware_of(adapter).fabric);
  }
  return fabrics;
}

}  // namespace ibdoctor::stacks
