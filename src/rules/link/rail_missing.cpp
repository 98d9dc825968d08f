#include <fmt/format.h>

#include "advice/links.hpp"
#include "model/history.hpp"
#include "ports/topology.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::rail_missing {
namespace {

constexpr std::string_view k_page = R"(
A node's rails are a set of like cards, usually one beside each GPU. A job that spans nodes waits for the one with the
fewest, and libraries that pair rails by their position refuse to start, or pair the wrong ones.

| What is seen | Finding |
|---|---|
| A rail is down, or on RoCE has lost its address | warning |
| A PCIe switch has fewer rails for its GPUs than the others, so a card has vanished | warning |
| Either, and fewer rails are active than `active_ports` in the site file | error; `health` drains the node |
| Just half of the rails are down, as when a site cables every second | note |
| All are down, and only a storage or front-end port is active | error |
| The history has a card with a link, and that card is gone | error; `health` drains the node |

A node that has as many rails as the site file expects is not reported. In a log, ranks report different numbers of adapters.
)";

Evidence why_lost(PortRef port) {
  return {fmt::format("{} {}", port.name(), port.active() ? "has no address" : "is down"), port.source("state")};
}

std::optional<Finding> dead_rails(const Assessment& node) {
  const ports::Survey& survey = node.ports;
  const Ports lost = filter(survey.meant, [&](PortRef port) {
    return port->state == PortState::down ||
           (port.active() && !contains(survey.fabric, port) && survey.obstacle(port) != ports::Obstacle::no_gid);
  });
  if (lost.empty() || std::ranges::none_of(survey.judged, &PortRef::active)) return std::nullopt;
  const bool is_all = lost.size() == survey.meant.size();
  const bool is_half = 2 * lost.size() == survey.meant.size();
  Fix fix;
  for (const PortRef port : lost) {
    for (const FixStep& step : port.active() ? advice::find_lost_port() : advice::bring_link_up(port)) {
      std::erase(fix, step);
      fix.push_back(step);
    }
  }
  return Finding{.severity = is_all    ? Severity::error
                             : is_half ? Severity::note
                                       : Severity::warning,
                 .confidence = Confidence::likely,
                 .summary = is_all ? fmt::format("all {} rails are down", lost.size())
                                   : fmt::format("{} of the {} rails cannot be used: {}", lost.size(),
                                                 survey.meant.size(), in_words(port_names(lost))),
                 .evidence = map_to(lost, why_lost),
                 .effect = is_all ? "a job fails, or runs over the storage or front-end network"
                                  : "jobs run on fewer rails, or fail where they name each",
                 .fix = fix};
}

struct Switch {
  Strings gpus{};
  size_t rails = 0;
};

// Switches with as many GPUs have as many rails, or else each GPU has one.
std::optional<Finding> vanished_card(const Assessment& node) {
  std::map<std::string, Switch> switches;
  for (const GpuPlace& gpu : node.host.pci.gpus) switches[ports::switch_above(gpu.bridges)].gpus.push_back(gpu.address);
  switches.erase("");
  for (const PortRef port : node.ports.meant) {
    if (const auto found = switches.find(ports::switch_above(*port.adapter)); found != switches.end())
      ++found->second.rails;
  }
  const bool lacks_just_one = node.ports.meant.size() + 1 == node.host.pci.gpus.size();
  Finding finding{.severity = Severity::warning,
                  .confidence = Confidence::likely,
                  .effect = "that GPU's traffic crosses the processor and shares another rail, or the job fails",
                  .fix = advice::find_lost_port()};
  Strings gpus;
  for (const auto& entry : switches) {
    const Switch& own = entry.second;
    const auto fuller = static_cast<size_t>(std::ranges::count_if(switches, [&](const auto& other) {
      return other.second.gpus.size() == own.gpus.size() && other.second.rails > own.rails;
    }));
    if (2 * fuller <= switches.size() && (fuller == 0 || !lacks_just_one)) continue;
    append(gpus, own.gpus);
    finding.evidence.push_back({fmt::format("this PCIe switch has {} for {}, and others have more",
                                            counted(own.rails, "rail"), counted(own.gpus.size(), "GPU")),
                                "/sys/bus/pci/devices/" + entry.first});
  }
  finding.summary = fmt::format("a rail is missing beside the GPU at {}", as_choice(gpus));
  return gpus.empty() ? std::nullopt : std::optional(finding);
}

Findings check(const Assessment& node) {
  const std::optional<int>& expected = node.site.active_ports;
  if (!node.ports.has_rail_set || (expected && std::ssize(node.ports.fabric) >= *expected)) return {};
  // A container is given only some of its host's rails.
  const auto is_withheld = [&](PortRef port) {
    return node.ports.role(port) == PortRole::other_job && !contains(node.ports.judged, port);
  };
  auto finding = dead_rails(node);
  if (!finding && std::ranges::none_of(node.ports.all, is_withheld)) finding = vanished_card(node);
  if (!finding) return {};
  finding->confirm = "ibdoctor cluster, with this node and some like it";
  if (expected) {
    finding->severity = Severity::error;
    finding->confidence = Confidence::certain;
    finding->evidence.push_back({fmt::format("active_ports is {}", *expected), node.site.source});
  }
  return {*finding};
}

std::optional<Finding> check_history(const NodeHistory& history) {
  if (history.lost_adapters.empty()) return std::nullopt;
  return Finding{
      .summary = fmt::format("{} {} gone, and had a link until {}", in_words(history.lost_adapters),
                             history.lost_adapters.size() == 1 ? "is" : "are", local_time(history.loss.from)),
      .effect = "jobs run on fewer rails, fall back to TCP, or fail",
      .fix = advice::find_lost_card(),
      .period = history.loss};
}

std::optional<Finding> suspect(const Assessment& /*node*/, const Symptom& /*symptom*/) {
  return suspicion("a node has fewer working adapters than the others", "the job fails, or runs on fewer rails",
                   advice::find_lost_port(), "ibdoctor cluster, inside the job's allocation");
}

}  // namespace

extern const Rule k_rule{
    .id = "rail-missing",
    .title = "A node has lost a rail",
    .page = k_page,
    .scope = Scope::node,
    .layer = Layer::link,
    .causes = Effect::failure,
    .may_drain = true,
    .depends_on = {Topic::adapter, Topic::port},
    .check = check,
    .suspect = suspect,
    .events = {{"rail-count-differs", Odds::always}, {"ranks-have-unlike-ports", Odds::rarely}},
    .check_history = check_history,
};

}  // namespace ibdoctor::rules::rail_missing
