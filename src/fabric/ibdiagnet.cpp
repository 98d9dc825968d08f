#include <fmt/format.h>
#include <re2/re2.h>

#include "fabric/draft.hpp"

namespace ibdoctor::fabric {
namespace {

// { SW Ports:24 ... NodeGUID:... PortGUID:... DevID:CF08 ... {leaf1} LID:0003 PN:0B } { CA ... } PHY=4x LOG=ACT SPD=25
class Lst : public Format {
 public:
  Fit take(std::string_view line) override {
    static const RE2 k_end(
        R"(^[^{]*\{ (\S+) Ports:\w+ SystemGUID:\w+ NodeGUID:(\w+) PortGUID:(\w+) VenID:\w+ DevID:(\w+) Rev:\w+ \{(.*?)\} LID:(\w+) PN:(\w+) \})",
        RE2::Latin1);
    static const RE2 k_link(R"( *PHY=(\S+) LOG=(\w{3})(?: SPD=(\S+))?)", RE2::Latin1);
    if (!has(line, " Ports:") || !has(line, "{ ")) return Fit::foreign;
    re2::StringPiece rest(line.data(), line.size());
    std::array<End, 2> ends;
    for (End& end : ends) {
      if (!RE2::Consume(&rest, k_end, &end.type, &end.guid, &end.port_guid, &end.model, &end.description, &end.lid,
                        &end.port))
        return Fit::cut;
    }
    std::string lanes;
    std::string state;
    std::string speed;
    if (!RE2::FullMatch(rest, k_link, &lanes, &state, &speed)) return Fit::cut;
    if (m_has_speeds && speed_of_lane(speed) == LaneSpeed::unknown && speed != "??") return Fit::cut;
    m_has_speeds = !speed.empty();
    const Jack near = place(ends[0]);
    const Jack far = draft.link(near, place(ends[1]), {std::min(port_number(lanes), 12), speed_of_lane(speed)});
    note(ends[0], near, state);
    note(ends[1], far, state);
    return Fit::taken;
  }

  Subnet finish() override {
    // OpenSM and ibdiagnet 1 list each cable from both ends, and ibdiagnet 2 from one.
    draft.subnet.completeness = Completeness::unproven;
    if (draft.one_sided_links() < draft.links()) draft.require_both_ends("the lst file");
    return std::move(draft.subnet);
  }

 private:
  struct End {
    std::string type, guid, port_guid, model, description, lid, port;
  };

  Jack place(const End& end) {
    const DeviceType type = end.type.starts_with("SW")   ? DeviceType::switch_chip
                            : end.type.starts_with("Rt") ? DeviceType::router
                                                         : DeviceType::adapter;
    const auto lid =
        type == DeviceType::switch_chip ? std::optional<int>(leading_number<std::uint16_t>(end.lid, 16)) : std::nullopt;
    // OpenSM writes four zeros after some device ids.
    const auto model = static_cast<int>(hex_in(end.model.substr(0, 4)));
    return {draft.device(hex_in(end.guid), {guid_text(hex_in(end.guid)), type, end.description, model, lid}),
            port_number(end.port, 16)};
  }

  void note(const End& end, Jack jack, std::string_view state) {
    DevicePort& port = draft.subnet.port(jack);
    port.state = state == "ACT"   ? PortState::active
                 : state == "INI" ? PortState::init
                 : state == "ARM" ? PortState::armed
                                  : PortState::unknown;
    if (end.type.starts_with("SW")) return;
    port.guid = guid_text(hex_in(end.port_guid));
    port.lid = leading_number<std::uint16_t>(end.lid, 16);
  }

  bool m_has_speeds = false;
};

// Tables between START_NAME and END_NAME, each with a row of column names.
class Database : public Format {
 public:
  Fit take(std::string_view line) override {
    const size_t blank = line.rfind(' ');
    const std::string_view word = line.substr(blank == std::string_view::npos ? 0 : blank + 1);
    if (word.starts_with("START_") && is_one_of(word.substr(6), {"NODES", "LINKS", "PORTS", "SM_INFO", "PM_INFO",
                                                                 "PM_DELTA", "EXTENDED_PORT_INFO"})) {
      end_table(false);
      m_table = word.substr(6);
      return Fit::taken;
    }
    if (m_table.empty()) return Fit::foreign;
    if (word.starts_with("END_") && word.substr(4) == m_table) {
      end_table(true);
    } else if (m_columns.empty() ||
               (m_columns.back().empty() && std::isalpha(static_cast<unsigned char>(line[0])) != 0)) {
      // Mail breaks the row of names at a blank after a comma.
      if (!m_columns.empty()) m_columns.pop_back();
      for (const std::string_view name : cells_of(line)) m_columns.push_back(lower(name));
    } else if (m_cells = cells_of(line); m_cells.size() < m_columns.size()) {
      return Fit::cut;
    } else {
      take_row();
    }
    return Fit::taken;
  }

  Subnet finish() override {
    end_table(false);
    if (m_tables.empty()) return {};
    for (const char* table : {"NODES", "LINKS"}) {
      if (!m_tables.contains(table)) draft.note_damage(fmt::format("the db_csv has no whole table {}", table));
    }
    if (std::ranges::any_of(draft.subnet.devices, [&](const Device& one) { return !m_described.contains(one.guid); }))
      draft.note_damage("the db_csv names devices that its table NODES lacks");
    // A port that is up without a link tells of a silent neighbour only if no link has been lost.
    for (Device& device : draft.subnet.devices) {
      for (DevicePort& port : device.ports) {
        if (!draft.subnet.damage.empty() && port.far_side == FarSide::silent) port.far_side = FarSide::none;
      }
    }
    draft.subnet.completeness = Completeness::whole;
    return std::move(draft.subnet);
  }

 private:
  // Quotes are not escaped, so a quoted cell ends at the last quote that a comma follows.
  static std::vector<std::string_view> cells_of(std::string_view line) {
    std::vector<std::string_view> cells;
    for (bool more = true; more;) {
      const size_t closing = line.starts_with('"') ? line.rfind("\",") : std::string_view::npos;
      const size_t end = closing != std::string_view::npos && closing > 0 ? closing + 1 : line.find(',');
      cells.push_back(trim(line.substr(0, end), " \""));
      more = end != std::string_view::npos;
      line.remove_prefix(more ? end + 1 : 0);
    }
    return cells;
  }

  static std::uint64_t number_in(std::string_view cell) {
    return leading_number(cell, cell.starts_with("0x") ? 16 : 10).value_or(0);
  }

  std::string_view cell(std::string_view column) const {
    const auto found = std::ranges::find(m_columns, column);
    return found == m_columns.end() ? "" : m_cells[static_cast<size_t>(found - m_columns.begin())];
  }

  unsigned number(std::string_view column) const { return static_cast<unsigned>(number_in(cell(column))); }

  Jack jack(std::string_view guid_column, std::string_view port_column) {
    const std::uint64_t guid = hex_in(cell(guid_column));
    return {draft.device(guid, {guid_text(guid)}), static_cast<std::uint8_t>(number(port_column))};
  }

  static LaneSpeed speed_of(unsigned bits) {
    constexpr unsigned k_fdr10 = 0x10000;
    const LaneSpeed speed = speed_in(bits, bits >> 8U);
    return bits >> 24U != 0 ? LaneSpeed::xdr : (bits & k_fdr10) != 0 ? std::max(speed, LaneSpeed::fdr10) : speed;
  }

  void take_row() {
    if (m_table == "NODES") {
      Device& device = draft.subnet.devices[jack("nodeguid", "").device];
      device.type = number("nodetype") == 2   ? DeviceType::switch_chip
                    : number("nodetype") == 3 ? DeviceType::router
                                              : DeviceType::adapter;
      device.description = cell("nodedesc");
      device.model = static_cast<std::uint16_t>(number("deviceid"));
      m_described.insert(device.guid);
    } else if (m_table == "LINKS") {
      const Jack near = jack("nodeguid1", "portnum1");
      draft.link(near, jack("nodeguid2", "portnum2"), {});
    } else if (m_table == "PORTS") {
      take_port(jack("nodeguid", "portnum"));
    } else if (m_table == "SM_INFO") {
      if (!draft.subnet.managers) draft.subnet.managers.emplace();
      draft.subnet.managers->push_back(
          {jack("nodeguid", "portnumber"), static_cast<ManagerState>(number("smstate") & 0x3U)});
    } else if (m_table == "EXTENDED_PORT_INFO") {
      LinkRate& rate = draft.subnet.port(jack("nodeguid", "portnum")).rate;
      if (number("linkspeedactive") == 1 && rate.speed == LaneSpeed::qdr) rate.speed = LaneSpeed::fdr10;
    } else {
      Counters counters;
      for (size_t column = 0; column < m_columns.size(); ++column)
        add_counter(counters, m_columns[column], number_in(m_cells[column]));
      DevicePort& port = draft.subnet.port(jack("nodeguid", "portnumber"));
      (m_table == "PM_DELTA" ? port.rises : port.counters.emplace()) = counters;
      draft.subnet.counted_ports += m_table == "PM_INFO" ? 1U : 0U;
    }
  }

  void take_port(Jack place) {
    constexpr unsigned k_link_up = 5;
    const auto lid = leading_number<std::uint16_t>(cell("lid"));
    if (place.port == 0) {
      draft.subnet.devices[place.device].lid = lid;
      return;
    }
    DevicePort& port = draft.subnet.port(place);
    port.guid = guid_text(hex_in(cell("portguid")));
    port.lid = lid;
    port.state = static_cast<PortState>(std::min(number("portstate"), 4U));
    if (port.state == PortState::down) return;
    port.rate = {lanes_in(number("linkwidthactv")), speed_of(number("linkspeedactv"))};
    port.best_speed = speed_of(number("linkspeedsup"));
    if (number("portphystate") == k_link_up && port.far_side == FarSide::none) port.far_side = FarSide::silent;
  }

  void end_table(bool has_end) {
    if (m_table.empty()) return;
    has_end ? void(m_tables.insert(m_table))
            : draft.note_damage(fmt::format("the table {} of the db_csv has no end", m_table));
    if (has_end && m_table == "SM_INFO" && !draft.subnet.managers) draft.subnet.managers.emplace();
    m_table.clear();
    m_columns.clear();
  }

  std::string m_table;
  Strings m_columns;
  std::vector<std::string_view> m_cells;
  std::set<std::string> m_tables;
  std::set<std::string> m_described;
};

// A heading for each port, and then lines such as symbol_error_counter=0x00000028.
class Pm : public Format {
 public:
  Fit take(std::string_view line) override {
    static const RE2 k_heading(R"((?i)(?:Port=|/P)(\d+) lid=0x\w+ guid=0x(\w+) dev(?:ice)?=\d+(?: Port Name=(.*))?)",
                               RE2::Latin1);
    std::string number;
    std::string guid;
    std::string name;
    if (has(line, "=0x") && has(line, " ") &&
        RE2::PartialMatch({line.data(), line.size()}, k_heading, &number, &guid, &name)) {
      // "leaf1/U1/P7" is a switch's, and "cn07/mlx5_0/P1" an adapter's.
      if (name.empty() && has(line, "/P")) name = cut(line, " lid=").first;
      const bool is_switch = name.empty() || has(name, "/U1/P") || port_number(number) > 2;
      Strings parts = split(cut(name, "/P").first, "/");
      if (is_switch && parts.size() > 1) parts.pop_back();
      const Device seen{guid_text(hex_in(guid)), is_switch ? DeviceType::switch_chip : DeviceType::adapter,
                        join(parts, " ")};
      m_port = {draft.device(hex_in(guid), seen), port_number(number)};
      draft.subnet.port(*m_port).counters.emplace();
      ++draft.subnet.counted_ports;
      return Fit::taken;
    }
    const auto [counter, value] = cut(line, "=");
    if (!m_port || !trim(value).starts_with("0x")) return Fit::foreign;
    add_counter(*draft.subnet.port(*m_port).counters, trim(counter), hex_in(value));
    return Fit::foreign;  // such a line may be another tool's too
  }

  Subnet finish() override { return std::move(draft.subnet); }

 private:
  std::optional<Jack> m_port;
};

}  // namespace

std::unique_ptr<Format> lst_format() {
  return std::make_unique<Lst>();
}

std::unique_ptr<Format> database_format() {
  return std::make_unique<Database>();
}

std::unique_ptr<Format> pm_format() {
  return std::make_unique<Pm>();
}

}  // namespace ibdoctor::fabric
