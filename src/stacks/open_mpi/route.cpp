#include "stacks/open_mpi/route.hpp"

#include <fmt/format.h>

#include "stacks/open_mpi/openib.hpp"
#include "stacks/ucx/route.hpp"

namespace ibdoctor::stacks::open_mpi {
namespace {

constexpr int k_ob1_priority = 20;
constexpr std::string_view k_gate_transports = "rc_verbs,ud_verbs,rc_mlx5,dc_mlx5,ud_mlx5,cuda_ipc,rocm_ipc";

// A pml that has started. The one with the highest priority carries the job.
struct Bid {
  std::string candidate{};
  int priority = 0;
  Route route{};
};

struct Selection {
  Model& model;
  const Stack& stack;
  Version version;

  // Records why not.
  bool may_try(const std::string& framework, const std::string& name) const {
    const std::string candidate = framework + " " + name;
    if (!stack.built_with(framework + ":" + name)) {
      model.decide({candidate, "", Reason::not_built, "this build does not have it"});
      return false;
    }
    const bool available = is_available(stack, model.settings, framework + ":" + name);
    if (!available)
      model.decide({candidate, "", Reason::excluded, fmt::format("the {} setting leaves it out", framework),
                    model.settings.find(framework)});
    return available;
  }
};

std::string gate_setting(const Settings& settings, const std::string& name, std::string_view fallback) {
  return settings.value("opal_common_ucx_" + name, settings.value("pml_ucx_" + name, fallback));
}

// From 4.0.6 and 4.1.1, pml ucx withdraws without an RDMA transport, and yields to ob1 without a Mellanox driver.
std::optional<int> ucx_priority(const Selection& selection, const std::vector<ucx::Resource>& resources) {
  const Version version = selection.version;
  if (version < Version{3, 1}) return 5;
  if (version < Version{4, 0, 6} || version == Version{4, 1, 0}) return 51;
  const std::string transports = gate_setting(selection.model.settings, "tls", k_gate_transports);
  const std::string drivers = gate_setting(selection.model.settings, "devices", "mlx*");
  const auto listed = filter(resources, [&](const ucx::Resource& one) {
    return transports == "any" || NameList::parse(transports).allows(one.transport);
  });
  if (listed.empty() && transports != "any") return std::nullopt;
  const auto has_listed_driver = [&](const ucx::Resource& one) {
    const Adapter& adapter = *one.port.adapter;
    const std::string driver = adapter.driver.empty() ? std::string(hardware_of(adapter).drivers) : adapter.driver;
    return std::ranges::any_of(split(drivers, ","),
                               [&](const std::string& glob) { return matches_glob(glob, driver); });
  };
  return drivers == "any" || std::ranges::any_of(listed, has_listed_driver) ? 51 : 19;
}

std::optional<Bid> bid_ucx(const Selection& selection) {
  if (!selection.may_try("pml", "ucx")) return std::nullopt;
  ucx::Start start = ucx::start(selection.model);
  start.route.through = k_pml_ucx;
  if (start.route.transport == Transport::unknown) return Bid{k_pml_ucx, 51, start.route};
  if (start.worker_fails) return std::nullopt;
  const auto priority = ucx_priority(selection, start.resources);
  if (priority) return Bid{k_pml_ucx, *priority, start.route};
  selection.model.decide({k_pml_ucx, "", Reason::other, "it withdraws when UCX has no RDMA transport"});
  return std::nullopt;
}

std::optional<Bid> bid_ob1(const Selection& selection) {
  if (!selection.may_try("pml", "ob1")) return std::nullopt;
  const bool openib = selection.version < Version{5} && selection.may_try("btl", "openib");
  auto route = openib ? start_openib(selection.model, selection.version) : std::nullopt;
  if (!route && selection.may_try("btl", "tcp"))
    route = Route{Transport::tcp, "btl tcp", "no RDMA transport is left, so ob1 takes TCP"};
  return Bid{"pml ob1", k_ob1_priority,
             route.value_or(Route{Transport::fails, "pml ob1", "no BTL is left that reaches another node"})};
}

}  // namespace

Route route(Model& model, const Stack& stack) {
  const Selection selection{model, stack, *stack.release()};
  if (selection.version < Version{1, 3} || selection.version >= Version{6})
    return {.why = stack.title() + " is not modelled"};
  std::vector<Bid> bids;
  for (const auto bidder : {bid_ucx, bid_ob1}) {
    if (const auto bid = bidder(selection)) bids.push_back(*bid);
  }
  if (bids.empty()) return {Transport::fails, "", "no pml can start"};
  if (selection.version < Version{4, 1} && openib_contends_with_ucx(model.node, model.settings)) {
    return {Transport::fails, k_openib, "Open MPI 4.0 is likely to crash with btl_openib_allow_ib beside UCX"};
  }
  const Bid winner = std::ranges::max(bids, {}, &Bid::priority);
  for (const Bid& bid : bids) {
    const bool wins = bid.candidate == winner.candidate;
    model.decide({bid.candidate, "", wins ? Reason::taken : Reason::outranked,
                  wins ? fmt::format("its priority, {}, is the highest", bid.priority)
                       : fmt::format("its priority, {}, is below the {} of {}", bid.priority, winner.priority,
                                     winner.candidate)});
  }
  return winner.route;
}

Strings default_components(Version version, bool with_ucx) {
  Strings components{"pml:ob1", "pml:cm", "btl:self", "btl:tcp", "btl:sm"};
  if (version >= Version{1, 7} && version < Version{5}) components.emplace_back("btl:vader");
  if (version < Version{5}) components.emplace_back("btl:openib");
  if (with_ucx && version >= Version{1, 10, 2}) components.emplace_back("pml:ucx");
  if (with_ucx && version >= Version{4}) components.emplace_back("btl:uct");
  return components;
}

bool is_available(const Stack& stack, const Settings& settings, std::string_view component) {
  const auto [framework, name] = cut(component, ":");
  NameList list = NameList::parse(settings.value(framework));
  if (framework == "pml" && !list.excludes) list.names.resize(1);  // only the first name of a list competes
  return stack.built_with(component) && list.allows(name);
}

bool openib_contends_with_ucx(const Node& node, const Settings& settings) {
  const Stack* stack = node.stack(StackKind::open_mpi);
  const auto is_infiniband = [](PortRef port) { return port->link == Link::infiniband; };
  return stack != nullptr && stack->release() >= Version{4} && settings.enabled("btl_openib_allow_ib") &&
         is_available(*stack, settings, "btl:openib") && is_available(*stack, settings, "pml:ucx") &&
         std::ranges::any_of(best_ports(node), is_infiniband);
}

}  // namespace ibdoctor::stacks::open_mpi
