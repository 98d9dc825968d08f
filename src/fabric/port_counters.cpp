// The offsets are those of the InfiniBand Architecture Specification, volume 1, section 16.1.
#include <set>
#include <thread>

#include <fmt/format.h>

#include "fabric/discovery.hpp"
#include "fabric/errands.hpp"

namespace ibdoctor::fabric {
namespace {

constexpr std::uint16_t k_class_port_info = 0x01;
constexpr std::uint16_t k_port_counters = 0x12;
constexpr std::uint16_t k_extended_counters = 0x1d;
constexpr int k_all_ports = 0xff;

constexpr unsigned k_sums_all_ports = 0x100;
constexpr unsigned k_has_wide_counters = 0x600;
constexpr unsigned k_counts_waits = 0x1000;

using Readings = std::map<Jack, Counters>;

void add_count(Counters& counters, const char* name, std::uint64_t count) {
  if (count > 0) counters[name] = count;
}

// Without those for traffic, which fill their 32 bits within seconds.
Counters counters_in(const verbs::Reply& reply, unsigned abilities) {
  Counters counters;
  add_count(counters, "symbol_error", reply.field(4, 2));
  add_count(counters, "link_error_recovery", reply.byte(6));
  add_count(counters, "link_downed", reply.byte(7));
  add_count(counters, "port_rcv_errors", reply.field(8, 2));
  add_count(counters, "port_rcv_remote_physical_errors", reply.field(10, 2));
  add_count(counters, "port_xmit_discards", reply.field(14, 2));
  add_count(counters, "local_link_integrity_errors", reply.byte(19) >> 4U);
  add_count(counters, "excessive_buffer_overrun_errors", reply.byte(19) & 0xfU);
  add_count(counters, "port_xmit_wait", (abilities & k_counts_waits) != 0 ? reply.field(40, 4) : 0);
  return counters;
}

class CounterReader {
 public:
  CounterReader(verbs::DatagramPort& port, const Subnet& subnet) : m_errands(port), m_subnet(subnet) {
    std::map<int, std::set<size_t>> holders;
    std::map<size_t, std::vector<int>> cabled;
    for (size_t index = 0; index < subnet.devices.size(); ++index) {
      for (const DevicePort& own : subnet.devices[index].ports) {
        const int lid = subnet.lid_at({index, own.number});
        if (lid == 0 || own.far_side == FarSide::none) continue;
        holders[lid].insert(index);
        cabled[index].push_back(own.number);
      }
    }
    // Of two devices with one LID, the same one would answer for both.
    for (auto& [device, numbers] : cabled) {
      std::erase_if(numbers,
                    [&, index = device](int number) { return holders[subnet.lid_at({index, number})].size() > 1; });
      if (!numbers.empty()) m_ports.emplace(device, std::move(numbers));
    }
    read_abilities();
  }

  size_t ports() const {
    size_t count = 0;
    for (const auto& [device, numbers] : m_ports) count += numbers.size();
    return count;
  }

  // With `traffic`, a port that has counted anything is also asked for its traffic, against which that is weighed.
  Readings read(bool with_traffic) {
    Readings readings;
    for (const auto& [device, numbers] : m_ports) {
      if (!m_subnet.devices[device].is_switch() || (abilities_of(device) & k_sums_all_ports) == 0) continue;
      // One question clears a switch that has counted nothing.
      m_errands.add({query(k_port_counters, {device, k_all_ports}), [&, index = device](const verbs::Reply& reply) {
                       if (!counters_in(reply, abilities_of(index)).empty()) return;
                       for (const int number : m_ports.at(index)) readings[{index, number}];
                     }});
    }
    m_errands.run();
    // Taking the devices in turn keeps several queries from waiting at one switch's slow processor.
    std::vector<Jack> unread;
    for (const auto& [device, numbers] : m_ports) {
      for (const int number : numbers) {
        if (!readings.contains({device, number})) unread.push_back({device, number});
      }
    }
    std::ranges::stable_sort(unread, {}, &Jack::port);
    for (const Jack jack : unread) {
      m_errands.add({query(k_port_counters, jack), [&, jack](const verbs::Reply& reply) {
                       readings[jack] = counters_in(reply, abilities_of(jack.device));
                       if (with_traffic && !readings[jack].empty()) read_traffic(jack, readings[jack]);
                     }});
    }
    m_errands.run();
    return readings;
  }

 private:
  verbs::Query query(std::uint16_t attribute, Jack jack) const {
    return {.attribute = attribute, .port = jack.port, .lid = m_subnet.lid_at(jack)};
  }

  unsigned abilities_of(size_t device) const {
    const auto found = m_abilities.find(m_subnet.devices[device].model);
    return found == m_abilities.end() ? 0 : found->second;
  }

  // They are the same for all devices of a model, so the first to answer speaks for it.
  void read_abilities() {
    constexpr int k_most_asked = 3;
    std::map<int, int> asked;
    for (const auto& [device, numbers] : m_ports) {
      const int model = m_subnet.devices[device].model;
      if (++asked[model] > k_most_asked) continue;
      m_errands.add({{.attribute = k_class_port_info, .lid = m_subnet.lid_at({device, numbers.front()})},
                     [this, model](const verbs::Reply& reply) {
                       m_abilities[model] = static_cast<unsigned>(reply.field(2, 2));
                     }});
    }
    m_errands.run();
  }

  void read_traffic(Jack jack, Counters& counters) {
    if ((abilities_of(jack.device) & k_has_wide_counters) == 0) return;
    m_errands.add_first({query(k_extended_counters, jack), [&counters](const verbs::Reply& reply) {
                           counters["port_xmit_data"] = reply.field(8, 8);
                           counters["port_rcv_data"] = reply.field(16, 8);
                           counters["port_xmit_packets"] = reply.field(24, 8);
                           counters["port_rcv_packets"] = reply.field(32, 8);
                         }});
  }

  Errands m_errands;
  const Subnet& m_subnet;
  std::map<size_t, std::vector<int>> m_ports;  // by device
  std::map<int, unsigned> m_abilities;         // by model
};

}  // namespace

void read_counters(verbs::DatagramPort& port, std::chrono::duration<double> interval, Subnet& subnet) {
  using Clock = std::chrono::steady_clock;
  CounterReader reader(port, subnet);
  const Clock::time_point begin = Clock::now();
  const Readings first = reader.read(interval.count() > 0);
  for (const auto& [jack, counters] : first) subnet.port(jack).counters = counters;
  subnet.counted_ports = first.size();
  if (const size_t silent = reader.ports() - first.size(); silent > 0)
    subnet.remarks.push_back(fmt::format("The counters of {} could not be read.", counted(silent, "port")));
  if (interval.count() == 0 || first.empty()) return;
  std::this_thread::sleep_until(begin + interval);
  subnet.watched_seconds = std::chrono::duration<double>(Clock::now() - begin).count();
  for (const auto& [jack, counters] : reader.read(true)) {
    DevicePort& own = subnet.port(jack);
    if (own.counters) own.rises = rises_between_sparse(*own.counters, counters);
    own.counters = counters;
  }
}

}  // namespace ibdoctor::fabric
