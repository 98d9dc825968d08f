#include "stacks/run/plan.hpp"

#include "model/fabric.hpp"
#include "model/job.hpp"
#include "stacks/device_settings.hpp"
#include "stacks/interfaces.hpp"
#include "stacks/ports.hpp"
#include "stacks/run/draft.hpp"

namespace ibdoctor::stacks::run {
namespace {

Ports choose_ports(const Node& node, const Settings& settings, const Wishes& wishes) {
  for (const DeviceChoice& choice : device_choices(node, settings)) {
    // NCCL's rails are often not MPI's, so its list speaks for the job only if it is all there is.
    const bool speaks_for_job =
        !choice.setting.name.starts_with("NCCL") || (node.mpi() == nullptr && !node.stacks.empty());
    if (speaks_for_job && !choice.excludes && is_sound(node, choice))
      return filter(choice.ports, std::mem_fn(&PortRef::active));
  }
  const Ports best = best_ports(node);
  const Ports near = filter(best, [&](PortRef port) {
    return port.adapter->pci && contains(node.subject.numa_nodes, port.adapter->pci->numa_node);
  });
  return wishes.nearest && !near.empty() ? near : best;
}

Strings dropped_rails(const Node& node, const Ports& chosen) {
  Strings notes;
  for (const PortRef port : judged_ports(node)) {
    const bool is_rail = port->link == chosen.front()->link && is_on_fabric(node, port, node.site.fabric) &&
                         port->state > PortState::down;
    const Obstacle obstacle = obstacle_of(node, port);
    if (is_rail && obstacle != Obstacle::none)
      notes.push_back(fmt::format("leaving out {}, which is cabled: {}", port.name(), describe(obstacle)));
  }
  return notes;
}

// What is unknown, or not ours to judge, never stops a job.
bool is_beyond_judging(const Node& node) {
  const auto is_unread = [](PortRef port) { return port->state == PortState::unknown; };
  const bool hung = std::ranges::any_of(node.gaps, &Gap::timed_out);
  return !node.adapters || (best_fabric(node).empty() && !foreign_fabrics(node).empty()) ||
         (!hung && best_ports(node).empty() && std::ranges::any_of(ports_of(node), is_unread));
}

// Every node of the job must take the same pml, and a UCX that is short of locked memory hangs rather than falls back.
Plan over_tcp(Draft draft) {
  const Node& node = *draft.node;
  const Strings interfaces = map_to(routable_interfaces(node), &Interface::name);
  draft.plan.can_use_rdma = false;
  if (!draft.allow_tcp || node.stack(StackKind::ucx) == nullptr || interfaces.empty()) return draft.plan;
  draft.set("UCX_NET_DEVICES", join(interfaces, ","));
  if (const Stack* stack = node.stack(StackKind::open_mpi); stack != nullptr && stack->built_with("pml:ucx")) {
    draft.set("pml", "ucx");
    draft.set("pml_ucx_tls", "any");
  }
  return draft.plan;
}

// The site's variables beat ours, and the job's own beat the site's.
Plan with_site_variables(const Draft& draft) {
  const Node& node = *draft.node;
  Environment variables = node.site.variables;
  for (const auto& [pattern, more] : node.site.variables_by_adapter) {
    const Adapter& adapter = *draft.ports.front().adapter;
    for (const std::string& trait : {adapter.name, adapter.driver, adapter.model, adapter.board_id}) {
      for (const auto& [name, value] : !trait.empty() && matches_glob(pattern, trait) ? more : Environment{})
        variables[name] = value;
    }
  }
  Plan plan = draft.plan;
  for (const auto& [name, value] : variables) {
    if (node.subject.environment.contains(name)) continue;
    if (SetVariable* ours = named(plan.variables, name)) {
      ours->value = value;
    } else {
      plan.variables.push_back({name, value});
    }
  }
  return plan;
}

// The first choice that ends on RDMA; else one that the model cannot judge.
std::optional<Draft> best_choice(const Draft& pinned) {
  std::optional<Draft> unjudged;
  for (const Draft& choice : transport_choices(pinned)) {
    const Verdict verdict = choice.verdict();
    if (verdict.on_rdma()) return choice;
    if (verdict.transport == Transport::unknown && !unjudged) unjudged = choice;
  }
  // Forcing a transport that may not start could break a job that would have worked.
  const bool forces_pml = pinned.node->stack(StackKind::open_mpi) != nullptr;
  if (unjudged && !forces_pml) return unjudged;
  return unjudged || pinned.verdict().transport == Transport::unknown ? std::optional(pinned) : std::nullopt;
}

}  // namespace

Plan make_plan(Node& node, const Wishes& wishes) {
  if (is_beyond_judging(node)) return {};
  node.launch = {};  // a program that is started many times over may mean each copy to run alone
  Draft draft{&node, Settings(node), {}, wishes.allow_tcp};
  if (auto& limit = node.subject.memlock; limit && limit->soft < limit->hard)
    draft.plan.memlock = limit->soft = limit->hard;

  const bool alone = is_on_one_node(node.subject.environment);
  draft.ports = choose_ports(node, draft.settings, wishes);
  if (draft.ports.empty() || lockable_memory(node).value_or(k_unlimited) < k_least_memlock)
    return alone ? draft.plan : over_tcp(draft);

  Draft pinned = draft;
  pinned.plan.ports = port_names(pinned.ports);
  pinned.plan.notes = dropped_rails(node, pinned.ports);
  pin_devices(pinned);
  if (alone || node.stacks.empty()) return with_site_variables(pinned);
  const auto choice = best_choice(pinned);
  return choice ? with_site_variables(*choice) : over_tcp(draft);
}

}  // namespace ibdoctor::stacks::run
