#pragma once

#include "model/decode.hpp"
#include "model/history.hpp"
#include "model/saved_ping.hpp"

namespace ibdoctor {

// These member names are the stored format: add to them, and never rename or remove one.
IBDOCTOR_STORED_WHOLE(Probe, step, ending, error, detail)
IBDOCTOR_STORED_WHOLE(Card, address, id, driver, infiniband)
IBDOCTOR_STORED_WHOLE(NamedRule, id, line)
IBDOCTOR_STORED_WHOLE(UnusableName, hosts, line)
IBDOCTOR_STORED_WITHOUT(redact_key, Site, source, ignore, fabric, rate, active_ports, mtu, roles, firmware, variables,
                        variables_by_adapter, withheld_variables, named_rules, unusable_names, misplaced_key_line,
                        least_gbps, most_latency_us, history)
IBDOCTOR_STORED_WHOLE(RegistrationTable, module, entries, bytes_per_entry)
IBDOCTOR_STORED_WHOLE(Gpu, peer_memory, open_driver)
IBDOCTOR_STORED_WHOLE(SharedMemory, writable, size, free, ptrace_scope)
IBDOCTOR_STORED_WHOLE(Gid, index, value, roce_version, interface)
IBDOCTOR_STORED_WHOLE(Port, number, state, physical_state, link, gbps, lanes, lid, sm_lid, gids, pkeys, counters, rises,
                      mtu, probe, interfaces, flow_control)
IBDOCTOR_STORED_WHOLE(PciLink, lanes, gigatransfers)
IBDOCTOR_STORED_WHOLE(Pci, address, numa_node, current, capable, virtual_function, bridges, iommu, manages_switches)
IBDOCTOR_STORED_WHOLE(GpuPlace, address, bridges, numa_node)
IBDOCTOR_STORED_WHOLE(PciTree, gpus, redirecting_bridges, is_bare_x86)
IBDOCTOR_STORED_WHOLE(Adapter, name, source, driver, driver_version, model, board_id, firmware, guid, iwarp, verbs_node,
                      pci, ports, system_guid)
IBDOCTOR_STORED_WHOLE(Interface, name, ipoib, up, mtu, addresses, has_ipv6)
IBDOCTOR_STORED_WHOLE(Limit, soft, hard)
IBDOCTOR_STORED_WHOLE(Process, pid, name, unit, memlock)
IBDOCTOR_STORED_WHOLE(Subject, kind, user, uid, groups, memlock, memlock_source, may_lock_any, unit, ancestors,
                      container, scheduler, job, numa_nodes, environment, gpu)
IBDOCTOR_STORED_WHOLE(Evidence, text, source)
IBDOCTOR_STORED_WHOLE(DeviceNode, name, path, mode, owner, group, access)
IBDOCTOR_STORED_WHOLE(Modules, loaded, installed, blocked, also_blocked)
IBDOCTOR_STORED_WHOLE(Provider, name, library)
IBDOCTOR_STORED_WHOLE(VerbsLibrary, path, providers, abi, unregistered)
IBDOCTOR_STORED_WHOLE(LoginLimit, domain, type, bytes, source)
IBDOCTOR_STORED_WHOLE(System, kernel, distribution, distribution_ids, systemd, memory, modules, verbs, udev_rules,
                      login_limits, daemons, scheduler, slurm_propagates_memlock, packages, registration_table, gpu,
                      shared_memory)
IBDOCTOR_STORED_WHOLE(Offer, provider, device, abilities)
IBDOCTOR_STORED_WHOLE(Stack, kind, version, source, components, library, config_folder, confirmed_names, offers)
IBDOCTOR_STORED_WHOLE(Setting, name, value, source, layer)
IBDOCTOR_STORED_WHOLE(Launch, launcher, source, program, pmi, remote, forwarded, unread_program, unread_settings,
                      scheduler, script, other_launches, lowered_limit, is_on_one_node, crlf_script, python, is_conda,
                      verbs_library, image, cleaning_option, has_own_network)
IBDOCTOR_STORED_WHOLE(Gap, path, error, timed_out)

// The host's and the job's members are stored side by side. A member that is added to either must be bound here, or
// this does not compile.
template <typename Value, typename Visit>
  requires std::same_as<std::remove_const_t<Value>, Node>
void for_members(Value& node, Visit visit) {
  [[maybe_unused]] auto& [name, origin, adapters, other_fabrics, interfaces, device_nodes, system, gaps, idle_cards,
                          starters, pci, time, boot, watched_seconds] = node.host;
  auto& [subject, stacks, launch_settings, file_settings, launch] = node.job;
  visit("host", name);
  visit("origin", origin);
  visit("adapters", adapters);
  visit("other_fabrics", other_fabrics);
  visit("interfaces", interfaces);
  visit("device_nodes", device_nodes);
  visit("subject", subject);
  visit("system", system);
  visit("stacks", stacks);
  visit("launch_settings", launch_settings);
  visit("file_settings", file_settings);
  visit("launch", launch);
  visit("gaps", gaps);
  visit("idle_cards", idle_cards);
  visit("pci", pci);
  visit("time", time);
  visit("boot", boot);
  visit("watched_seconds", watched_seconds);
  visit("site", node.site);
}

IBDOCTOR_STORED(BySide<std::string>, near, far)
IBDOCTOR_STORED(LinkEnd, device, port, gid, pkey, address)
IBDOCTOR_STORED(PortPair, near, far)
IBDOCTOR_STORED(Failure, side, stage, step, error, status)
IBDOCTOR_STORED(Trial, ports, scheme, failure, mtu)
IBDOCTOR_STORED(Latency, bytes, least, median, p99)
IBDOCTOR_STORED(Speed, over, latency, gbps, link_gbps, ports)
using RisesBySide = BySide<std::map<std::string, Counters>>;
IBDOCTOR_STORED(RisesBySide, near, far)
IBDOCTOR_STORED_WHOLE(SavedPing, schema, hosts, round, trials, speeds, lost, rises)

IBDOCTOR_STORED_WHOLE(PortSample, name, state, counters)
IBDOCTOR_STORED_WHOLE(Blame, id, summary, setting)
IBDOCTOR_STORED_WHOLE(JobSample, id, user, transport, over, cause)
IBDOCTOR_STORED_WHOLE(Sample, schema, time, host, boot, ports, jobs)

}  // namespace ibdoctor
