#include "assess/link_rates.hpp"

#include <set>

#include <fmt/format.h>

namespace ibdoctor::assess {
namespace {

using Cables = std::vector<const Cable*>;

struct Peers {
  Cables cables{};
  std::map<int, size_t> by_gbps{};
  std::map<std::pair<size_t, int>, size_t> by_switch_and_gbps{};
  std::map<size_t, size_t> by_switch{};
  std::map<int, LinkRate> rates{};

  void add(const Cable& cable) {
    cables.push_back(&cable);
    ++by_gbps[cable.rate.gbps()];
    ++by_switch[cable.upper.device];
    ++by_switch_and_gbps[{cable.upper.device, cable.rate.gbps()}];
    rates.emplace(cable.rate.gbps(), cable.rate);
  }

  // The commonest rate; of equally common ones, the fastest.
  std::pair<LinkRate, size_t> usual() const {
    const auto best =
        std::ranges::max_element(by_gbps, {}, [](const auto& one) { return std::pair(one.second, one.first); });
    return {rates.at(best->first), best->second};
  }
};

class RateJudge {
 public:
  explicit RateJudge(const Cabling& cabling) : m_cabling(cabling) {
    for (const Cable& cable : cabling.cables) {
      if (!counts(cable)) continue;
      m_by_models[models_of(cable)].add(cable);
      m_by_purpose[{models_of(cable), lower_place(cable).stem}].add(cable);
      m_by_bundle[bundle_of(cable)].add(cable);
    }
  }

  bool counts(const Cable& cable) const {
    return cable.rate.lanes > 0 && !lower_place(cable).is_built_in && cable.lower.device != cable.upper.device;
  }

  std::optional<SlowCable> judge(const Cable& cable) const {
    const Peers& of_purpose = m_by_purpose.at({models_of(cable), lower_place(cable).stem});
    const Peers& of_models = m_by_models.at(models_of(cable));
    const Peers& bundle = m_by_bundle.at(bundle_of(cable));
    const bool is_uplink = m_cabling.is_switch(cable.lower.device);
    // Hosts of another name, such as storage or login nodes, may be cabled otherwise on purpose.
    const bool has_own_peers = of_purpose.cables.size() >= 3;
    std::optional<SlowCable> slow = against(cable, has_own_peers ? of_purpose : of_models);
    if (slow && !has_own_peers && !lower_place(cable).host.empty() && of_models.cables.size() > 2)
      slow->may_be_design = true;
    // So may a host whose adapters all have one rate.
    if (slow && !is_uplink && bundle.cables.size() > 1 && bundle.by_gbps.size() == 1) slow->may_be_design = true;
    if (const auto beside = is_uplink ? against(cable, bundle) : std::nullopt; beside && (!slow || slow->may_be_design))
      slow = beside;
    const LaneSpeed best = best_speed(cable);
    if (!slow && of_models.by_gbps.size() == 1 && of_models.cables.size() < 3 && best > cable.rate.speed &&
        best > LaneSpeed::fdr10)
      slow = {cable,
              {cable.rate.lanes, best},
              fmt::format("both ends can do {}", name_of(best)),
              m_cabling.cables.size() > 2};
    // XDR's planes have one lane each.
    if (cable.rate.lanes == 1 && cable.rate.speed != LaneSpeed::xdr) {
      if (!slow) slow = {cable, {4, cable.rate.speed}, "links have two or four lanes"};
      slow->may_be_design = of_models.cables.size() > 2 && of_models.usual().first.lanes == 1;
    }
    return slow;
  }

 private:
  using Models = std::tuple<int, int, int>;

  const Place& lower_place(const Cable& cable) const { return m_cabling.places[cable.lower.device]; }

  Models models_of(const Cable& cable) const {
    const auto& devices = m_cabling.subnet.devices;
    return {devices[cable.lower.device].model, devices[cable.upper.device].model,
            std::min(lower_place(cable).level, 1)};
  }

  // The cables between two switches, or those of one host.
  std::tuple<std::string, size_t, size_t> bundle_of(const Cable& cable) const {
    const std::string& host = lower_place(cable).host;
    return host.empty() ? std::tuple(host, cable.lower.device, cable.upper.device)
                        : std::tuple(host, size_t{0}, size_t{0});
  }

  // That both ends support. Unknown unless it is known of the lower, which is the older as a rule, or of both.
  LaneSpeed best_speed(const Cable& cable) const {
    const LaneSpeed lower = m_cabling.subnet.at(cable.lower).best_speed;
    const LaneSpeed upper = m_cabling.subnet.at(cable.upper).best_speed;
    return upper == LaneSpeed::unknown ? lower : std::min(lower, upper);
  }

  std::optional<SlowCable> against(const Cable& cable, const Peers& peers) const {
    const auto [usual, count] = peers.usual();
    LinkRate reachable = usual;
    // No capability bit stands for FDR10.
    if (const LaneSpeed best = best_speed(cable);
        best != LaneSpeed::unknown && (best != LaneSpeed::qdr || usual.speed != LaneSpeed::fdr10))
      reachable.speed = std::min(usual.speed, best);
    const bool is_comparable = (cable.rate.speed == LaneSpeed::unknown) == (usual.speed == LaneSpeed::unknown);
    if (!is_comparable || cable.rate.gbps() >= reachable.gbps()) return std::nullopt;
    const size_t as_slow = peers.by_gbps.at(cable.rate.gbps());
    const size_t at_its_switch = peers.by_switch_and_gbps.at({cable.upper.device, cable.rate.gbps()});
    const bool fills_its_switch = at_its_switch >= 4 && at_its_switch == peers.by_switch.at(cable.upper.device);
    return SlowCable{
        cable, reachable,
        fmt::format("{} like it {} at {}", counted(count, "link"), count == 1 ? "runs" : "run", usual.text()),
        (as_slow > 2 && 5 * as_slow > peers.cables.size()) || (as_slow == 2 && count < 4) || fills_its_switch};
  }

  const Cabling& m_cabling;
  std::map<Models, Peers> m_by_models;
  std::map<std::pair<Models, std::string>, Peers> m_by_purpose;
  std::map<std::tuple<std::string, size_t, size_t>, Peers> m_by_bundle;
};

}  // namespace

std::vector<SlowCable> slow_cables(const Cabling& cabling) {
  const RateJudge judge(cabling);
  std::vector<SlowCable> slow;
  for (const Cable& cable : cabling.cables) {
    if (const auto one = judge.counts(cable) ? judge.judge(cable) : std::nullopt) slow.push_back(*one);
  }
  return slow;
}

}  // namespace ibdoctor::assess
