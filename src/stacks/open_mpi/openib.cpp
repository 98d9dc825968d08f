#include "stacks/open_mpi/openib.hpp"

#include <fmt/format.h>

#include "stacks/device_settings.hpp"
#include "stacks/open_mpi/receive_queues.hpp"

namespace ibdoctor::stacks::open_mpi {
namespace {

// udcm's two completion queues alone need more than this.
constexpr std::uint64_t k_too_small_for_udcm = std::uint64_t{64} << 10U;

// Stock 2.0 and later start with a shared queue. The device file gives other vendors' cards a per-peer one.
bool has_per_peer_queue(const Model& model, PortRef port, Version version) {
  if (const auto queues = model.settings.find("btl_openib_receive_queues")) return queues->value.starts_with('P');
  return version < Version{2} || is_iwarp(*port.adapter) ||
         is_one_of(hardware_of(*port.adapter).provider, {"bnxt_re", "qedr"});
}

Decision try_rdmacm(const Model& model, PortRef port, Version version) {
  const auto decision = [&](Reason reason, const char* why) { return Decision{"rdmacm", port.name(), reason, why}; };
  if (!model.node.mpi()->built_with("cpc:rdmacm")) return decision(Reason::not_built, "this build does not have it");
  if (rdma_cm_access(model.node) == Access::denied)
    return decision(Reason::no_rdma_cm, "it cannot open /dev/infiniband/rdma_cm");
  const auto addresses = addresses_of(model.node, *port.port);
  if (addresses == Strings{}) return decision(Reason::no_address, "the port has no IPv4 address");
  if (!has_per_peer_queue(model, port, version))
    return decision(Reason::no_per_peer_queue, "the first receive queue is not a per-peer one");
  if (!addresses) return decision(Reason::uncertain, "it needs an IPv4 address, and the port's are not known");
  return decision(Reason::taken, "the port has an IPv4 address");
}

Decision try_scheme(const Model& model, const std::string& scheme, PortRef port, Version version) {
  const bool extended = model.settings.value("btl_openib_receive_queues").starts_with('X');
  if (scheme == "rdmacm") return try_rdmacm(model, port, version);
  if (scheme.ends_with("oob") && extended != (scheme == "xoob"))
    return {scheme, port.name(), Reason::other, "xoob takes XRC queues, and oob all others"};
  if (port->link == Link::ethernet || is_iwarp(*port.adapter))
    return {scheme, port.name(), Reason::other, "it works on InfiniBand only"};
  if (scheme == "udcm" && lockable_memory(model.node).value_or(k_unlimited) <= k_too_small_for_udcm) {
    return {scheme, port.name(), Reason::unusable, "its queues do not fit in the memlock limit"};
  }
  return {scheme, port.name(), Reason::taken, "the port is InfiniBand"};
}

// The schemes are tried by priority, whatever the order of the setting.
Reason connect_port(Model& model, PortRef port, Version version) {
  const auto include = model.settings.find("btl_openib_cpc_include");
  const auto setting = include ? include : model.settings.find("btl_openib_cpc_exclude");
  const NameList allowed{setting ? split(setting->value, ",") : Strings{}, !include};
  for (const std::string& scheme : split(version < Version{1, 7} ? "xoob oob rdmacm" : "udcm rdmacm")) {
    model.decide(allowed.allows(scheme)
                     ? try_scheme(model, scheme, port, version)
                     : Decision{scheme, port.name(), Reason::not_listed, setting->name + " leaves it out", setting});
    if (const Reason reason = model.decisions.back().reason; reason == Reason::taken || reason == Reason::uncertain)
      return reason;
  }
  model.decide({k_openib, port.name(), Reason::no_scheme, "no connection scheme accepts the port"});
  return Reason::no_scheme;
}

bool passes_filters(Model& model, PortRef port, Version version) {
  for (const char* name : {"btl_openib_if_include", "btl_openib_if_exclude"}) {
    if (const auto devices = device_choice(model.node, model.settings, name);
        devices && !contains(devices->ports, port)) {
      model.decide(
          {k_openib, port.name(), Reason::not_listed, devices->setting.name + " leaves it out", devices->setting});
      return false;
    }
  }
  if (!model.can_use(k_openib, port)) return false;
  if (version >= Version{4} && port->link == Link::infiniband && !model.settings.enabled("btl_openib_allow_ib")) {
    model.decide({k_openib, port.name(), Reason::policy, "Open MPI 4 leaves InfiniBand ports to UCX"});
    return false;
  }
  return true;
}

// 1.8 and 1.10 count a card that has no usable port, and their progress loop then follows a null pointer.
std::optional<PortRef> crashing_port(const Ports& refused, const Ports& taken, Version version) {
  if (version < Version{1, 7} || version >= Version{2} || taken.empty()) return std::nullopt;
  for (const PortRef port : refused) {
    if (!contains(map_to(taken, &PortRef::adapter), port.adapter)) return port;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Route> start_openib(Model& model, Version version) {
  if (const auto fault = receive_queues_fault(model.settings, version)) {
    model.decide({k_openib, "", Reason::bad_queues, *fault, model.settings.find("btl_openib_receive_queues")});
    return std::nullopt;
  }
  Ports taken;
  Ports refused;
  bool uncertain = false;
  for (const PortRef port : judged_ports(model.node)) {
    if (!passes_filters(model, port, version)) continue;
    const Reason reason = connect_port(model, port, version);
    (reason == Reason::taken ? taken : refused).push_back(port);
    uncertain = uncertain || reason == Reason::uncertain;
  }
  if (const auto port = crashing_port(refused, taken, version)) {
    return Route{Transport::fails,
                 k_openib,
                 fmt::format("this Open MPI crashes beside a port that it cannot connect, here {}", port->name()),
                 {*port}};
  }
  if (taken.empty())
    return uncertain ? std::optional(Route{.why = "rdmacm needs an IPv4 address, and the port's are not known"})
                     : std::nullopt;
  return model.over(taken, k_openib, "openib outranks TCP");
}

}  // namespace ibdoctor::stacks::open_mpi
