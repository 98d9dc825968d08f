#include "assess/uplinks.hpp"

#include <numeric>
#include <set>
#include <span>

namespace ibdoctor::assess {
namespace {

using Bundles = std::map<size_t, size_t>;  // the number of cables, by the upper switch

size_t total_of(const Bundles& bundles) {
  return std::accumulate(bundles.begin(), bundles.end(), size_t{0},
                         [](size_t sum, const auto& one) { return sum + one.second; });
}

size_t cables_to(const Bundles& bundles, size_t upper) {
  const auto found = bundles.find(upper);
  return found == bundles.end() ? 0 : found->second;
}

Bundles uplinks_of(const Cabling& cabling, size_t device) {
  Bundles bundles = cabling.switches_beside(device);
  std::erase_if(bundles,
                [&](const auto& one) { return cabling.places[one.first].level != cabling.places[device].level + 1; });
  return bundles;
}

std::vector<std::vector<size_t>> groups_in(const Cabling& cabling) {
  std::map<std::vector<size_t>, std::vector<size_t>> alike;
  for (size_t device = 0; device < cabling.places.size(); ++device) {
    const auto uppers = map_to(cabling.is_switch(device) ? uplinks_of(cabling, device) : Bundles{},
                               [](const auto& one) { return one.first; });
    if (!uppers.empty()) alike[uppers].push_back(device);
  }
  std::vector<std::pair<std::vector<size_t>, std::vector<size_t>>> sets(alike.begin(), alike.end());
  std::ranges::stable_sort(sets, std::greater{},
                           [](const auto& set) { return std::pair(set.second.size(), set.first.size()); });
  // A switch that lacks some neighbours joins the largest group with which it shares at least half.
  std::vector<std::vector<size_t>> groups;
  std::vector<const std::vector<size_t>*> patterns;
  for (const auto& [uppers, members] : sets) {
    const auto overlaps = [&, &own = uppers](const std::vector<size_t>* pattern) {
      const auto shared = static_cast<size_t>(
          std::ranges::count_if(own, [&](size_t upper) { return std::ranges::binary_search(*pattern, upper); }));
      return 2 * shared >= own.size() + pattern->size() - shared;
    };
    const auto found = std::ranges::find_if(patterns, overlaps);
    if (found != patterns.end()) {
      append(groups[static_cast<size_t>(found - patterns.begin())], members);
    } else {
      groups.push_back(members);
      patterns.push_back(&uppers);
    }
  }
  return groups;
}

// The uplinks of switches that share their upper neighbours.
class Block {
 public:
  Block(const Cabling& cabling, const std::vector<size_t>& members) : m_cabling(cabling) {
    for (const size_t device : members) m_rows[device] = uplinks_of(cabling, device);
    find_pattern();
  }

  void judge(Uplinks& result) const {
    const auto [usual_total, agreeing] =
        commonest(map_to(m_rows, [](const auto& row) { return total_of(row.second); }));
    // Without a pattern, only the totals can be compared, and that takes more agreement.
    if (!m_pattern && (m_rows.size() < 4 || 4 * agreeing < 3 * m_rows.size())) return;
    for (const auto& [device, own] : m_rows) {
      Shortfall lack{device, total_of(own), m_pattern ? total_of(*m_pattern) : usual_total, m_rows.size() - 1};
      std::vector<Jack> surplus;
      size_t extra = 0;
      if (m_pattern) compare(device, lack, surplus, extra);
      if (m_is_even && extra > 0 && extra <= 2 && lack.uplinks == lack.usual) {
        result.strays.push_back({Stray::Kind::wrong_switch, surplus, lack});
        continue;
      }
      // What is behind a port that does not answer may well be the cable in question.
      const auto unknown = static_cast<size_t>(
          std::ranges::count_if(m_cabling.subnet.devices[device].ports, [&](const DevicePort& port) {
            return port.far_side >= FarSide::silent && !leads_down_on_fellows(port.number);
          }));
      if (lack.uplinks >= lack.usual || (unknown > 0 && lack.uplinks + unknown >= lack.usual)) continue;
      const size_t missing = lack.usual - lack.uplinks;
      lack.may_be_design = missing > 1 && 10 * missing > 3 * lack.usual;
      // A leaf with the same smaller number of cables to each spine is built that way.
      const bool is_thin = lack.may_be_design && m_pattern && own.size() == m_pattern->size() &&
                           commonest(map_to(own, [](const auto& one) { return one.second; })).second == own.size();
      if (!is_thin) result.shortfalls.push_back(lack);
    }
  }

 private:
  bool leads_down_on_fellows(int number) const {
    std::set<bool> is_upward;
    for (const auto& [fellow, uppers] : m_rows) {
      const DevicePort* port = m_cabling.subnet.devices[fellow].find(number);
      if (port != nullptr && port->far_side == FarSide::known) is_upward.insert(uppers.contains(port->peer.device));
    }
    return is_upward == std::set{false};
  }

  // The usual number of cables to each upper switch. Some member must have just that.
  void find_pattern() {
    std::vector<size_t> cells;
    std::set<size_t> uppers;
    for (const auto& [device, own] : m_rows) {
      for (const auto& [upper, count] : own) {
        cells.push_back(count);
        uppers.insert(upper);
      }
    }
    const size_t usual_cell = commonest(cells).first;
    Bundles pattern;
    for (const size_t upper : uppers) {
      const auto column = map_to(m_rows, [&](const auto& row) { return cables_to(row.second, upper); });
      const auto [count, agreeing] = commonest(column);
      const size_t sum = std::accumulate(column.begin(), column.end(), size_t{0});
      if (3 * agreeing >= 2 * column.size()) {
        if (count > 0) pattern[upper] = count;
      } else if (contains(column, usual_cell) && 2 * sum >= usual_cell * column.size()) {
        pattern[upper] = usual_cell;
      } else {
        return;
      }
    }
    const auto is_near = [&](const auto& row) { return 10 * total_of(row.second) >= 7 * total_of(pattern); };
    const auto exact =
        static_cast<size_t>(std::ranges::count(m_rows, pattern, [](const auto& row) { return row.second; }));
    const auto near = static_cast<size_t>(std::ranges::count_if(m_rows, is_near));
    if (m_rows.size() < 2 || exact == 0 || (3 * exact < m_rows.size() && near < m_rows.size())) return;
    m_pattern = pattern;
    m_is_even = 2 * exact >= m_rows.size() &&
                std::ranges::all_of(pattern, [&](const auto& one) { return one.second == usual_cell; });
  }

  void compare(size_t device, Shortfall& lack, std::vector<Jack>& surplus, size_t& extra) const {
    const Bundles& own = m_rows.at(device);
    for (const auto& [upper, usual] : *m_pattern) {
      const size_t count = cables_to(own, upper);
      const std::vector<int> here = count < usual ? usual_ports(device, upper, m_rows) : std::vector<int>{};
      const std::vector<int> there = count < usual ? usual_ports(upper, device, *m_pattern) : std::vector<int>{};
      for (size_t hole = 0; count + hole < usual; ++hole) {
        const auto port = [&](const std::vector<int>& ports) {
          return ports.size() == usual - count ? ports[hole] : 0;
        };
        lack.holes.push_back({{device, port(here)}, {upper, port(there)}});
      }
    }
    for (const auto& [upper, count] : own) {
      if (count <= cables_to(*m_pattern, upper)) continue;
      extra += count - cables_to(*m_pattern, upper);
      std::vector<Jack> all;
      for (const DevicePort& port : m_cabling.subnet.devices[device].ports) {
        if (port.far_side == FarSide::known && port.peer.device == upper) all.push_back({device, port.number});
      }
      const auto odd = filter(all, [&, &to = upper](Jack jack) { return !is_usual_port(jack, to, m_rows); });
      append(surplus, odd.empty() ? all : odd);
    }
  }

  // Whether most of the switch's fellows lead to `target` by a port of that number.
  template <typename Fellows>
  bool is_usual_port(Jack jack, size_t target, const Fellows& fellows) const {
    const auto count = std::ranges::count_if(fellows, [&](const auto& fellow) {
      const DevicePort* port = m_cabling.subnet.devices[fellow.first].find(jack.port);
      return port != nullptr && port->far_side == FarSide::known && port->peer.device == target;
    });
    return count > 0 && 2 * count >= std::ssize(fellows) - 1;
  }

  // Those of its ports that do not lead to `target`, though they do on its fellows.
  template <typename Fellows>
  std::vector<int> usual_ports(size_t device, size_t target, const Fellows& fellows) const {
    std::set<int> numbers;
    for (const auto& fellow : fellows) {
      for (const DevicePort& port : m_cabling.subnet.devices[fellow.first].ports) {
        if (port.far_side == FarSide::known && port.peer.device == target) numbers.insert(port.number);
      }
    }
    return filter(numbers, [&](int number) {
      const DevicePort* own = m_cabling.subnet.devices[device].find(number);
      const bool is_there = own != nullptr && own->far_side == FarSide::known && own->peer.device == target;
      return !is_there && is_usual_port({device, number}, target, fellows);
    });
  }

  const Cabling& m_cabling;
  std::map<size_t, Bundles> m_rows;
  std::optional<Bundles> m_pattern;
  bool m_is_even = false;  // most members have the same number of cables to each upper switch
};

// Cables that do not lead from one level to the next. Where there are many, as in a torus, they are the design.
std::vector<Stray> cables_off_level(const Cabling& cabling) {
  constexpr size_t k_cables_per_tolerated_stray = 50;
  std::vector<Stray> loops;
  std::vector<Stray> sideways;
  size_t upward = 0;
  for (const Cable& cable : cabling.cables) {
    if (!cabling.is_switch(cable.lower.device)) continue;
    if (cable.lower.device == cable.upper.device) {
      loops.push_back({Stray::Kind::loop, {cable.lower}});
    } else if (cabling.places[cable.upper.device].level != cabling.places[cable.lower.device].level + 1) {
      sideways.push_back({Stray::Kind::sideways, {cable.lower}});
    } else {
      ++upward;
    }
  }
  if (sideways.size() <= std::max<size_t>(upward < 8 ? 0 : 2, upward / k_cables_per_tolerated_stray))
    append(loops, sideways);
  return loops;
}

}  // namespace

Uplinks::Uplinks(const Cabling& cabling) : groups(groups_in(cabling)), strays(cables_off_level(cabling)) {
  if (cabling.subnet.completeness == Completeness::partial) {
    std::erase_if(strays, [](const Stray& stray) { return stray.kind != Stray::Kind::loop; });
    return;
  }
  const size_t off_level = strays.size();
  for (const std::vector<size_t>& group : groups) Block(cabling, group).judge(*this);
  // A stray cable takes the ports of the cables that are missing, so it is their cause.
  for (Stray& stray : std::span(strays).first(off_level)) {
    const std::array ends{stray.cables.front(), cabling.subnet.at(stray.cables.front()).peer};
    std::erase_if(shortfalls, [&](const Shortfall& lack) {
      const auto is_taken = [&](const std::pair<Jack, Jack>& hole) {
        return std::ranges::any_of(ends, [&](Jack end) {
          return hole.first == end || hole.second == end || hole.first == Jack{end.device, 0};
        });
      };
      const bool is_explained = !lack.holes.empty() && std::ranges::all_of(lack.holes, is_taken);
      if (is_explained && !stray.shortfall) stray.shortfall = lack;
      return is_explained;
    });
  }
}

}  // namespace ibdoctor::assess
