#include "assess/link_counts.hpp"

#include <fmt/format.h>

namespace ibdoctor::assess {
namespace {

// The ports whose counters say something about a cable.
std::vector<Jack> counted_ports(const Cabling& cabling) {
  const Subnet& subnet = cabling.subnet;
  std::vector<Jack> jacks;
  for (size_t index = 0; index < subnet.devices.size(); ++index) {
    for (const DevicePort& port : subnet.devices[index].ports) {
      // A switch that drops datagrams counts each as an error, on whichever port it came in.
      const bool is_at_lossy_switch = subnet.devices[index].lost_datagrams > 0;
      const bool may_have_cable = port.far_side == FarSide::known || subnet.completeness == Completeness::partial ||
                                  subnet.devices[index].ports.size() == 1;
      if (port.counters && port.number > 0 && may_have_cable && !is_at_lossy_switch)
        jacks.push_back({index, port.number});
    }
  }
  return jacks;
}

}  // namespace

std::vector<Outlier> outliers_in(const Cabling& cabling, Signs signs, std::uint64_t least, std::uint64_t factor) {
  const auto total_at = [&](Jack jack) {
    std::uint64_t total = 0;
    for (const Sign sign : signs) total += count_of(*cabling.subnet.at(jack).counters, sign);
    return total;
  };
  const std::vector<Jack> jacks = counted_ports(cabling);
  // ibqueryerrors lists only the ports that have counted something.
  std::vector<std::uint64_t> totals = map_to(jacks, total_at);
  const size_t peers = std::max(
      totals.size(), std::min(cabling.subnet.counted_ports,
                              std::max<size_t>(2 * cabling.cables.size(),
                                               cabling.subnet.completeness == Completeness::partial ? 1'000'000 : 0)));
  totals.resize(std::max<size_t>(peers, 2));
  std::ranges::sort(totals);
  const std::uint64_t usual = totals[(totals.size() - 1) * 3 / 4];
  std::vector<Outlier> outliers;
  for (const Jack jack : jacks) {
    const Counters& counters = *cabling.subnet.at(jack).counters;
    const std::uint64_t total = total_at(jack);
    const Strings stuck = contains(signs, Sign::damage) ? stuck_counters(counters, signs) : Strings{};
    if (stuck.empty() && (total < least || total / factor < usual)) continue;
    outliers.push_back({jack,
                        {fmt::format("{}: {}{}; most ports have {}", cabling.text(jack), listed(counters, signs),
                                     stuck.empty() ? "" : ", at the maximum",
                                     usual == 0 ? "none" : fmt::format("at most {}", usual))}});
  }
  return outliers;
}

Findings findings_by_cable(const Cabling& cabling, std::optional<Finding> (*check_growth)(const Growth&),
                           const std::vector<Outlier>& outliers,
                           const std::function<Finding(const std::string& cable)>& for_total) {
  const Subnet& subnet = cabling.subnet;
  std::map<Jack, Finding> by_cable;
  const auto add = [&](Jack jack, const Finding& finding) {
    const DevicePort& port = subnet.at(jack);
    const auto [entry, is_new] =
        by_cable.try_emplace(port.far_side == FarSide::known ? std::min(jack, port.peer) : jack, finding);
    is_new ? cabling.add_cable(jack, entry->second) : append(entry->second.evidence, finding.evidence);
  };
  for (const Jack jack : counted_ports(cabling)) {
    if (subnet.at(jack).rises.empty()) continue;
    const Growth growth{cabling.cable_text(jack), "", subnet.watched_seconds, subnet.at(jack).rises};
    const auto finding = check_growth(growth);
    if (finding && finding->severity != Severity::note) add(jack, *finding);
  }
  for (const Outlier& outlier : outliers) {
    Finding finding = for_total(cabling.cable_text(outlier.jack));
    finding.evidence = {outlier.evidence};
    add(outlier.jack, finding);
  }
  return map_to(by_cable, [](const auto& entry) { return entry.second; });
}

}  // namespace ibdoctor::assess
