#include "fabric/draft.hpp"

#include <fmt/format.h>

namespace ibdoctor::fabric {

size_t Draft::device(std::uint64_t key, const Device& seen) {
  const auto [entry, is_new] = m_by_key.try_emplace(key, subnet.devices.size());
  Device& known = is_new ? subnet.devices.emplace_back(seen) : subnet.devices[entry->second];
  if (known.description.empty()) known.description = seen.description;
  if (known.model == 0) known.model = seen.model;
  if (!known.lid) known.lid = seen.lid;
  return entry->second;
}

std::optional<size_t> Draft::find(std::uint64_t key) const {
  const auto found = m_by_key.find(key);
  return found == m_by_key.end() ? std::nullopt : std::optional(found->second);
}

Jack Draft::link(Jack near, Jack far, LinkRate rate) {
  if (!subnet.connect(near, far)) {
    const bool is_near_free = subnet.port(near).far_side != FarSide::known;
    if (!is_near_free || subnet.devices[far.device].is_switch()) {
      // A second adapter's own line names a port that leads to the first.
      const bool is_twins = !subnet.devices[near.device].is_switch() && subnet.port(far).far_side == FarSide::known &&
                            subnet.devices[subnet.at(far).peer.device].guid == subnet.devices[near.device].guid;
      if (!is_twins)
        note_damage(
            fmt::format("it gives port {} of {} two different cables", near.port, subnet.devices[near.device].guid));
      subnet.port(far);
      return far;
    }
    Device twin = subnet.devices[far.device];
    twin.ports.clear();
    far.device = subnet.devices.size();
    subnet.devices.push_back(twin);
    subnet.connect(near, far);
    m_listed.insert(far);
  }
  m_listed.insert(near);
  for (const Jack end : {near, far}) {
    if (subnet.at(end).rate.lanes == 0) subnet.port(end).rate = rate;
  }
  return far;
}

size_t Draft::one_sided_links() const {
  return static_cast<size_t>(
      std::ranges::count_if(m_listed, [&](Jack jack) { return !m_listed.contains(subnet.at(jack).peer); }));
}

size_t Draft::links() const {
  return (m_listed.size() + one_sided_links()) / 2;
}

void Draft::note_damage(const std::string& what) {
  constexpr size_t k_most_named = 3;
  if (subnet.damage.size() < k_most_named) add_once(subnet.damage, what);
}

void Draft::require_both_ends(std::string_view tool) {
  if (const size_t count = one_sided_links(); count > 0)
    note_damage(fmt::format("{} lists each cable from both ends, and one end is missing for {}", tool,
                            counted(count, "cable")));
  subnet.completeness = Completeness::whole;
}

std::uint64_t hex_in(std::string_view text) {
  return leading_number(text, 16).value_or(0);
}

int port_number(std::string_view text, int base) {
  return leading_number<std::uint8_t>(text, base).value_or(0);
}

LaneSpeed speed_named(std::string_view name) {
  return from_name<LaneSpeed>(name).value_or(LaneSpeed::unknown);
}

LaneSpeed speed_of_lane(std::string_view gbps) {
  using enum LaneSpeed;
  static const std::map<int, LaneSpeed> k_speeds{{2, sdr},  {5, ddr},   {10, qdr},  {14, fdr},  {25, edr}, {50, hdr},
                                                 {53, hdr}, {100, ndr}, {106, ndr}, {200, xdr}, {212, xdr}};
  const auto found = k_speeds.find(leading_number<int>(gbps).value_or(0));
  return has(gbps, "FDR10") ? fdr10 : found == k_speeds.end() ? unknown : found->second;
}

void add_counter(Counters& counters, std::string_view name, std::uint64_t count) {
  // The tools' spellings since 2008, in lower case and without "_" and an ending for "extended".
  static const auto k_names = [] {
    std::map<std::string, const char*, std::less<>> names;
    for (const auto& [own, spellings] : std::initializer_list<std::pair<const char*, std::string_view>>{
             {"symbol_error", "symbolerrorcounter symbolerrors"},
             {"link_error_recovery", "linkerrorrecoverycounter linkrecovers"},
             {"link_downed", "linkdownedcounter linkdowncounter linkdowned"},
             {"port_rcv_errors", "portrcverrors rcverrors"},
             {"port_rcv_remote_physical_errors", "portrcvremotephysicalerrors rcvremotephyserrors"},
             {"port_xmit_discards", "portxmitdiscards portxmitdiscard xmtdiscards"},
             {"local_link_integrity_errors", "locallinkintegrityerrors linkintegrityerrors"},
             {"excessive_buffer_overrun_errors",
              "excessivebufferoverrunerrors excessivebuffererrors excesivebuffererrors excbufoverrunerrors"},
             {"port_xmit_wait", "portxmitwait xmtwait"},
             {"port_xmit_data", "portxmitdata"},
             {"port_rcv_data", "portrcvdata"}}) {
      for (const std::string& spelling : split(spellings)) names[spelling] = own;
    }
    return names;
  }();
  // ibdiagnet writes the two largest numbers for a counter that it could not read.
  if (count == 0 || count >= std::numeric_limits<std::uint64_t>::max() - 1) return;
  std::string plain = lower(name);
  std::erase(plain, '_');
  for (const std::string_view ending : {"extended", "ext"}) {
    if (plain.ends_with(ending)) plain.resize(plain.size() - ending.size());
  }
  if (const auto found = k_names.find(plain); found != k_names.end())
    counters[found->second] = std::max(counters[found->second], count);
}

}  // namespace ibdoctor::fabric
