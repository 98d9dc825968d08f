#include <fmt/format.h>

#include "advice/cables.hpp"
#include "assess/host_rails.hpp"
#include "assess/uplinks.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::cable_misplaced {
namespace {

constexpr std::string_view k_page = R"(
| What is seen | Finding |
|---|---|
| A cable leads from a switch back into itself | warning |
| A host's adapter is at the leaf of another rail | warning |
| A switch has its usual number of uplinks, but one or two go to the wrong switch | warning |
| In a tree, a cable joins two switches of one level, or skips a level | warning if it takes an uplink's place, else a note |

Two hosts of one rail that have changed places are as well connected as before, and are not reported. Neither is a fabric in
which many cables run sideways, such as a torus or a dragonfly.
)";

using assess::Stray;

Finding stray_cable(const assess::Cabling& cabling, const Stray& stray) {
  const Jack first = stray.cables.front();
  const std::string& name = cabling.places[first.device].name;
  const bool is_loop = stray.kind == Stray::Kind::loop;
  const auto& lack = stray.shortfall;
  Finding finding{.severity = is_loop || lack ? Severity::warning : Severity::note,
                  .confidence = is_loop ? Confidence::certain : Confidence::likely,
                  .summary = is_loop ? fmt::format("a cable leads from {} back into its own port {}",
                                                   cabling.text(first), cabling.subnet.at(first).peer.port)
                             : stray.kind == Stray::Kind::sideways
                                 ? fmt::format("the cable from {} does not lead from one level to the next",
                                               cabling.cable_text(first))
                                 : fmt::format("an uplink of {} leads to the wrong switch", name),
                  .effect = is_loop ? "it takes two ports and carries nothing"
                                    : "routes are uneven, and routing for fat trees may give up",
                  .fix = is_loop ? advice::remove_loop() : Fix{}};
  for (const Jack jack : stray.cables) {
    finding.evidence.push_back({cabling.cable_text(jack)});
    cabling.add_cable(jack, finding);
  }
  if (!lack) return finding;
  if (lack->uplinks < lack->usual)
    finding.effect +=
        fmt::format("; {} has {} of {} uplinks", cabling.places[lack->device].name, lack->uplinks, lack->usual);
  const Strings places = map_to(lack->holes, [&](const auto& hole) {
    return fmt::format("from {} to {}", cabling.text(hole.first), cabling.text(hole.second));
  });
  finding.fix = advice::move_cable("move the plugs so that there is a cable " + in_words(places));
  return finding;
}

Finding crossed_rails(const assess::Cabling& cabling, const std::string& host,
                      const std::vector<assess::HostRails::Crossing>& crossings) {
  Finding finding{.severity = Severity::warning,
                  .confidence = Confidence::likely,
                  .summary = fmt::format("{} has {} on the wrong rail", host, counted(crossings.size(), "adapter")),
                  .effect = "traffic that should stay at one leaf crosses the spines, which slows collectives",
                  .fix = advice::move_cable("plug each adapter into a leaf of its own rail"),
                  .confirm = "ibdoctor check, on that host, to see that its adapters are numbered like the others'"};
  for (const auto& [jack, rail] : crossings) {
    finding.evidence.push_back({fmt::format("{}, where other hosts have {}", cabling.cable_text(jack), rail)});
    cabling.add_cable(jack, finding);
  }
  return finding;
}

Findings check_fabric(const assess::Cabling& cabling) {
  Findings findings =
      map_to(assess::Uplinks(cabling).strays, [&](const Stray& stray) { return stray_cable(cabling, stray); });
  std::ranges::stable_sort(findings, natural_less, &Finding::summary);
  const assess::HostRails rails(cabling);
  for (const auto& [host, crossings] : rails.crossings) findings.push_back(crossed_rails(cabling, host, crossings));
  return findings;
}

}  // namespace

extern const Rule k_rule{
    .id = "cable-misplaced",
    .title = "A cable breaks the fabric's pattern",
    .page = k_page,
    .scope = Scope::fabric,
    .layer = Layer::performance,
    .check_fabric = check_fabric,
};

}  // namespace ibdoctor::rules::cable_misplaced
