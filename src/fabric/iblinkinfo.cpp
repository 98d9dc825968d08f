#include <fmt/format.h>
#include <re2/re2.h>

#include "fabric/draft.hpp"

namespace ibdoctor::fabric {
namespace {

// One end of a cable, as both its own line and its peer's line name it.
struct Label {
  int lid = 0;
  int port = 0;
  std::string description{};

  auto operator<=>(const Label&) const = default;
};

PortState state_in(std::string_view link) {
  return has(link, "Active")  ? PortState::active
         : has(link, "Init")  ? PortState::init
         : has(link, "Armed") ? PortState::armed
                              : PortState::down;
}

// 3 7[  ] ==( 4X 25.78125 Gbps Active/ LinkUp)==> 12 1[  ] "cn07 mlx5_0" ( Could be 53.125 Gbps)
class LinkInfo : public Format {
 public:
  Fit take(std::string_view line) override {
    static const RE2 k_heading(R"(^[^"]*?\b(?:Switch:? 0x([0-9a-f]{16}) |(CA|Router): )(.*):$)", RE2::Latin1);
    static const RE2 k_near(R"x(^[^"]*?(?:0x([0-9a-f]{16}) +(?:"(.*?)" +)?)?(\d+) +(\d+)\[[ \d]*\] +==\()x",
                            RE2::Latin1);
    static const RE2 k_far(R"x((.*?)\)==> *(?:0x[0-9a-f]+ +)?(\d*) *(\d*)\[[ \d]*\] +"(.*)" +\((.*)\))x", RE2::Latin1);
    re2::StringPiece rest(line.data(), line.size());
    Row row;
    std::array<std::string, 9> parts;
    auto& [guid, name, lid, port, link, far_lid, far_port, far_name, remark] = parts;
    if (line.ends_with(':') && RE2::FullMatch(rest, k_heading, &guid, &link, &name)) {
      const DeviceType type = link.empty()   ? DeviceType::switch_chip
                              : link == "CA" ? DeviceType::adapter
                                             : DeviceType::router;
      m_heading = {guid.empty() ? "" : guid_text(hex_in(guid)), type, name};
      m_heading_key.reset();
      return Fit::taken;
    }
    if (!has(line, "] ==(") && !has(line, "]  ==(")) return Fit::foreign;
    if (has(cut(line, "\"").first, "Link info:") || !RE2::Consume(&rest, k_near, &guid, &name, &lid, &port))
      return Fit::foreign;
    const bool is_silent =
        has({rest.data(), rest.size()}, ")==> Port not available") || line.ends_with("Port not available");
    if (is_silent) link = std::string(rest);
    if (!is_silent && !RE2::FullMatch(rest, k_far, &link, &far_lid, &far_port, &far_name, &remark)) return Fit::cut;
    row.near = {leading_number<std::uint16_t>(lid).value_or(0), port_number(port),
                std::string(trim(name.empty() ? m_heading.description : name))};
    row.far = {leading_number<std::uint16_t>(far_lid).value_or(0), port_number(far_port), std::string(trim(far_name))};
    row.guid = hex_in(guid.empty() ? m_heading.guid : guid);
    row.type = name.empty() ? std::optional(m_heading.type) : std::nullopt;
    if (row.type == DeviceType::switch_chip || !row.type) {
      row.key = row.guid;
    } else {
      row.key = m_heading_key.value_or(row.guid);
      m_heading_key = row.key;
    }
    const auto [lanes, speed] = cut(link, "X");
    row.state = state_in(link);
    row.rate = {std::min(port_number(lanes), 12), speed_of_lane(speed)};
    // The remark names what both ends support, where that is more.
    const std::string wish = remark.substr(std::min(remark.rfind("Could be "), remark.size()));
    const LaneSpeed better =
        has(wish, "Gbps") || has(wish, "FDR10") ? speed_of_lane(wish.substr(9)) : LaneSpeed::unknown;
    row.best_speed = std::max(better, row.rate.speed);
    row.is_silent = row.far.port == 0 && has(link, "LinkUp");
    m_rows.push_back(row);
    return Fit::taken;
  }

  Subnet finish() override {
    std::map<std::uint64_t, std::set<int>> numbers;
    for (const Row& row : m_rows) numbers[row.key].insert(row.near.port);
    std::map<std::pair<Label, Label>, std::set<Jack>> by_labels;
    std::vector<Jack> jacks;
    for (const Row& row : m_rows) {
      // With -l there are no headings, and only a switch has several ports with one GUID.
      jacks.push_back(
          place(row, row.type.value_or(numbers[row.key].size() > 1 ? DeviceType::switch_chip : DeviceType::adapter)));
      by_labels[{row.near, row.far}].insert(jacks.back());
    }
    size_t unlisted = 0;
    bool is_ambiguous = false;
    for (size_t index = 0; index < m_rows.size(); ++index) {
      const Row& row = m_rows[index];
      if (row.far.port == 0) continue;
      const std::set<Jack>& mirrors = by_labels[{row.far, row.near}];
      is_ambiguous = is_ambiguous || mirrors.size() > 1;
      if (mirrors.size() > 1) continue;
      unlisted += mirrors.empty() ? 1U : 0U;
      draft.link(jacks[index], mirrors.empty() ? place_unlisted(row.far, jacks[index]) : *mirrors.begin(), row.rate);
    }
    conclude(unlisted, is_ambiguous);
    return std::move(draft.subnet);
  }

 private:
  struct Row {
    Label near{};
    Label far{};
    std::uint64_t guid = 0;
    std::uint64_t key = 0;
    std::optional<DeviceType> type{};
    PortState state{};
    LinkRate rate{};
    LaneSpeed best_speed{};
    bool is_silent = false;
  };

  Jack place(const Row& row, DeviceType type) {
    const bool is_switch = type == DeviceType::switch_chip;
    const Jack jack{draft.device(row.key, {guid_text(row.guid), type, row.near.description, 0,
                                           is_switch ? std::optional(row.near.lid) : std::nullopt}),
                    row.near.port};
    DevicePort& port = draft.subnet.port(jack);
    port.state = row.state;
    port.best_speed = row.best_speed;
    if (row.is_silent) port.far_side = FarSide::silent;
    if (!is_switch) std::tie(port.guid, port.lid) = std::pair(guid_text(row.guid), row.near.lid);
    if (is_switch) m_switches[{row.near.lid, 0, row.near.description}] = jack.device;
    return jack;
  }

  // A device without lines of its own. An adapter has at most two ports.
  Jack place_unlisted(const Label& far, Jack near) {
    const Label whole{far.lid, 0, far.description};
    if (far.port > 2 || m_switches.contains(whole)) {
      m_lacks_switch = true;
      if (m_switches.try_emplace(whole, draft.subnet.devices.size()).second)
        draft.subnet.devices.push_back({"", DeviceType::switch_chip, far.description, 0, far.lid});
      return {m_switches.at(whole), far.port};
    }
    if (draft.subnet.at(near).far_side == FarSide::known) return draft.subnet.at(near).peer;
    draft.subnet.devices.push_back({.description = far.description, .ports = {{.number = far.port, .lid = far.lid}}});
    return {draft.subnet.devices.size() - 1, far.port};
  }

  void conclude(size_t unlisted, bool is_ambiguous) {
    // Before 2011, and with --switches-only, adapters have no lines of their own.
    const bool lists_adapters = std::ranges::any_of(
        draft.subnet.devices, [](const Device& one) { return !one.is_switch() && !one.guid.empty(); });
    if (unlisted > 0 && (lists_adapters || m_lacks_switch))
      draft.note_damage(fmt::format("iblinkinfo lists each cable from both ends, and one end is missing for {}",
                                    counted(unlisted, "cable")));
    draft.subnet.completeness = is_ambiguous || draft.links() == 0 ? Completeness::partial : Completeness::whole;
    if (is_ambiguous)
      draft.subnet.remarks.emplace_back(
          "Without LIDs, iblinkinfo does not tell devices of one name apart; ibnetdiscover does.");
  }

  Device m_heading{.type = DeviceType::switch_chip};
  std::optional<std::uint64_t> m_heading_key;
  std::vector<Row> m_rows;
  std::map<Label, size_t> m_switches;
  bool m_lacks_switch = false;
};

}  // namespace

std::unique_ptr<Format> link_info_format() {
  return std::make_unique<LinkInfo>();
}

}  // namespace ibdoctor::fabric
