#include "rules/catalog.hpp"

#include <algorithm>
#include <array>
#include <map>

// Within a layer, an earlier rule is the better cause.
// clang-format off
#define IBDOCTOR_RULES(RULE) \
  RULE(node_unreachable) \
  RULE(adapter_driver_fault) \
  RULE(kernel_module_missing) \
  RULE(no_rdma_device) \
  RULE(library_mismatch) \
  RULE(provider_missing) \
  RULE(device_permissions) \
  RULE(virtual_function_inactive) \
  RULE(switch_unresponsive) \
  RULE(no_subnet_manager) \
  RULE(rail_missing) \
  RULE(port_down) \
  RULE(link_flapping) \
  RULE(memlock_limited) \
  RULE(pmi_mismatch) \
  RULE(built_without_rdma) \
  RULE(stack_too_old) \
  RULE(setting_ignored) \
  RULE(configured_device_absent) \
  RULE(wrong_device_selected) \
  RULE(gid_index_wrong) \
  RULE(network_isolated) \
  RULE(pkey_mismatch) \
  RULE(rdmacm_no_ip) \
  RULE(transport_restricted) \
  RULE(provider_conflict) \
  RULE(openib_receive_queues_invalid) \
  RULE(rdmacm_needs_per_peer_queue) \
  RULE(tcp_interface_wrong) \
  RULE(mtu_mismatch) \
  RULE(address_duplicated) \
  RULE(subnet_split) \
  RULE(peer_unreachable) \
  RULE(rails_isolated) \
  RULE(queue_pairs_exhausted) \
  RULE(hw_contexts_exhausted) \
  RULE(memory_keys_exhausted) \
  RULE(openib_ucx_conflict) \
  RULE(openib_disabled_by_policy) \
  RULE(openib_unknown_adapter) \
  RULE(fork_unsafe) \
  RULE(cable_misplaced) \
  RULE(cable_missing) \
  RULE(link_degraded) \
  RULE(pcie_degraded) \
  RULE(port_errors) \
  RULE(fabric_congested) \
  RULE(registered_memory_limit) \
  RULE(shared_memory_blocked) \
  RULE(subnet_prefix_default) \
  RULE(gpudirect_unavailable) \
  RULE(pcie_acs_enabled) \
  RULE(iommu_translating) \
  RULE(bandwidth_low) \
  RULE(management_device_exposed) \
  RULE(node_differs) \
  RULE(tcp_fallback) \
  RULE(no_transport) \
  RULE(fabric_not_judged) \
  RULE(not_rdma)

#define IBDOCTOR_DECLARE(name) namespace name { extern const Rule k_rule; }
#define IBDOCTOR_ADDRESS(name) &name::k_rule,
// clang-format on

namespace ibdoctor::rules {

IBDOCTOR_RULES(IBDOCTOR_DECLARE)

std::span<const Rule* const> catalog() {
  static const auto k_rules = [] {
    std::array rules{IBDOCTOR_RULES(IBDOCTOR_ADDRESS)};
    std::ranges::stable_sort(rules, {}, &Rule::layer);
    return rules;
  }();
  return k_rules;
}

const Rule* find_rule(std::string_view id) {
  static const auto k_by_id = [] {
    std::map<std::string_view, const Rule*> rules;
    for (const Rule* rule : catalog()) rules[rule->id] = rule;
    return rules;
  }();
  const auto found = k_by_id.find(id);
  return found == k_by_id.end() ? nullptr : found->second;
}

}  // namespace ibdoctor::rules
