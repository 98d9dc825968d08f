#include <map>

#include <fmt/format.h>

#include "advice/addresses.hpp"
#include "advice/cables.hpp"
#include "assess/cabling.hpp"
#include "assess/kinds.hpp"
#include "model/node_set.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::address_duplicated {
namespace {

constexpr std::string_view k_page = R"(
Two nodes have the same IPv4 address on a port of their best fabric. RoCE and rdma_cm find a peer by that address, so
connections go to whichever node answers first. On InfiniBand, where MPI can do without IP, it is a warning. An address
that most nodes have may be private to each, as in containers, and is only a note.

In `fabric`, two devices have the same GUID, or two ports the same LID. The same description is no fault.
)";

using assess::Profiles;

Findings check_cluster(const assess::Cluster& cluster) {
  std::map<std::string_view, Profiles> holders;
  for (const assess::Profile& node : cluster.nodes) {
    for (const assess::PortPlace& port : node.ports) {
      for (const std::string& address : port.addresses) {
        Profiles& others = holders[cut(address, "/").first];
        if (port.is_main && (others.empty() || others.back() != &node)) others.push_back(&node);
      }
    }
  }
  std::map<Profiles, Strings> shared;
  for (const auto& [address, those] : holders) {
    if (those.size() > 1 && !address.starts_with("169.254.")) shared[those].emplace_back(address);
  }
  return map_to(shared, [&](const auto& entry) {
    const auto& [those, addresses] = entry;
    const bool is_everywhere = those.size() > 2 && 2 * those.size() > cluster.nodes.size();
    return Finding{.severity = is_everywhere                          ? Severity::note
                               : those.front()->network == "Ethernet" ? Severity::error
                                                                      : Severity::warning,
                   .hosts = hosts_of(those),
                   .summary = fmt::format("{} nodes share {}", those.size(), in_words(addresses)),
                   .evidence = {{"each has " + addresses.front(), fold_hosts(hosts_of(those))}},
                   .effect = "connections by IP address reach the wrong node, or fail now and then",
                   .fix = advice::give_own_addresses()};
  });
}

std::map<std::string, std::vector<Jack>> holders_of_addresses(const Subnet& subnet) {
  std::map<std::string, std::vector<Jack>> holders;
  for (size_t index = 0; index < subnet.devices.size(); ++index) {
    const Device& device = subnet.devices[index];
    // In a damaged dump, a device that only its neighbours name may be one that is listed too.
    if (device.guid.empty() && !subnet.damage.empty()) continue;
    const auto cabled = filter(device.ports, [](const DevicePort& port) { return port.far_side == FarSide::known; });
    if (device.is_switch() && cabled.empty() && !device.lid && device.model != 0)
      holders["the GUID " + device.guid].push_back({index, 0});
    for (const DevicePort& port : cabled) {
      const Jack jack{index, device.is_switch() ? 0 : port.number};
      const bool is_first = port.number == cabled.front().number;
      if (is_first && !device.guid.empty()) holders["the GUID " + device.guid].push_back(jack);
      if ((is_first || !device.is_switch()) && subnet.lid_at(jack) != 0)
        holders[fmt::format("the LID {}", subnet.lid_at(jack))].push_back(jack);
    }
  }
  return holders;
}

Findings check_fabric(const assess::Cabling& cabling) {
  Findings findings;
  for (const auto& [address, jacks] : holders_of_addresses(cabling.subnet)) {
    if (jacks.size() < 2) continue;
    Finding& finding = findings.emplace_back(Finding{
        .scope = Scope::fabric,
        .summary =
            fmt::format("{} have {}", in_words(map_to(jacks, [&](Jack jack) { return cabling.text(jack); })), address),
        .effect = "traffic for one of them reaches the other, or neither",
        .fix = has(address, "GUID") ? advice::give_own_guid() : advice::assign_lids_anew()});
    for (const Jack jack : jacks) {
      finding.evidence.push_back({jack.port == 0 ? cabling.text(jack) : cabling.cable_text(jack)});
      cabling.add_cable(jack, finding);
    }
  }
  return findings;
}

}  // namespace

extern const Rule k_rule{
    .id = "address-duplicated",
    .title = "Two nodes have the same address",
    .page = k_page,
    .scope = Scope::node,
    .layer = Layer::network,
    .causes = Effect::failure,
    .check_cluster = check_cluster,
    .check_fabric = check_fabric,
};

}  // namespace ibdoctor::rules::address_duplicated
