#include <fmt/format.h>

#include "advice/cables.hpp"
#include "assess/silent_ports.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::switch_unresponsive {
namespace {

constexpr std::string_view k_page = R"(
Links are up, and the switch at their far end answers no management datagram, or loses some. The subnet manager then cannot
program it, and routes around it or not at all. Its firmware may hang, or it may drop packets.

A silent switch cannot say its name, so it is known by the ports that lead to it. All of them make one finding, and what lies
behind them is not judged. A switch that is protected by an M_Key looks the same.
)";

Findings check_fabric(const assess::Cabling& cabling) {
  Findings findings;
  if (const std::vector<Jack> silent = assess::SilentPorts(cabling).to_switches; !silent.empty()) {
    Finding& finding = findings.emplace_back(Finding{
        .confidence = Confidence::likely,
        .summary =
            fmt::format("the switch behind {}{} does not answer", cabling.text(silent.front()),
                        silent.size() == 1 ? "" : fmt::format(" and {}", counted(silent.size() - 1, "more port"))),
        .effect = "the hosts at it cannot be seen, and traffic through it may be lost",
        .fix = advice::wake_switch()});
    std::map<size_t, Strings> numbers;
    for (const Jack jack : silent) {
      numbers[jack.device].push_back(std::to_string(jack.port));
      finding.cables.push_back({cabling.plug(jack)});
    }
    for (const auto& [device, ports] : numbers) {
      finding.evidence.push_back(
          {fmt::format("{} port {}: a link, and no answer", cabling.places[device].name, join(ports))});
      if (cabling.places[device].level <= 1) append(finding.hosts, cabling.hosts_below(device));
    }
  }
  for (size_t index = 0; index < cabling.places.size(); ++index) {
    const Device& device = cabling.subnet.devices[index];
    const auto unread = static_cast<size_t>(std::ranges::count(device.ports, FarSide::unread, &DevicePort::far_side));
    if (unread == 0 && device.lost_datagrams == 0) continue;
    Finding& finding = findings.emplace_back(
        Finding{.severity = Severity::warning,
                .confidence = Confidence::likely,
                .summary = cabling.places[index].name + " leaves some datagrams unanswered",
                .effect = "the subnet manager may lose sight of it, and it may drop the jobs' packets too",
                .fix = advice::look_at_switch(),
                .confirm = "ibdoctor fabric, once more, since a sweep of the manager can cause a few losses"});
    if (device.lost_datagrams > 0)
      finding.evidence.push_back(
          {fmt::format("{} of {} sent to it or through it were lost", device.lost_datagrams, device.datagrams)});
    if (unread > 0) finding.evidence.push_back({fmt::format("it said nothing about {}", counted(unread, "port"))});
    cabling.add_cable({index, 0}, finding);
  }
  return findings;
}

}  // namespace

extern const Rule k_rule{
    .id = "switch-unresponsive",
    .title = "A switch does not answer",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::link,
    .causes = Effect::failure,
    .check_fabric = check_fabric,
};

}  // namespace ibdoctor::rules::switch_unresponsive
