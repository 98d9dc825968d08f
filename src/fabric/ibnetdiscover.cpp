#include <fmt/format.h>
#include <re2/re2.h>

#include "fabric/draft.hpp"

// A description may hold anything, quotes too. So what comes before a record in a line must have no quote.
namespace ibdoctor::fabric {
namespace {

DeviceType type_of_letter(char letter) {
  return letter == 'S' ? DeviceType::switch_chip : letter == 'R' ? DeviceType::router : DeviceType::adapter;
}

class Topology : public Format {
 public:
  Fit take(std::string_view line) override {
    static const RE2 k_port_start(R"x(^[^"]*?\[(\d+)\][^"]{0,60}"([SHR])-([0-9a-fA-F]{16})"\[(\d+)\])x", RE2::Latin1);
    static const RE2 k_heading(R"x(^[^"]*?(?:Switch|Ca|Rt)\s+\d+\s+"([SHR])-([0-9a-fA-F]{16})")x", RE2::Latin1);
    static const RE2 k_beginning(
        R"(^(?:\[\d+\](?:\([0-9a-f/]+\)?)*\s*(?:"[SHR]?(?:-.*)?)?|(?:Switch|Ca|Rt)\s+\d+\s*(?:"[^"]*)?)$)",
        RE2::Latin1);
    if (has(line, "# Topology file: generated") && !draft.subnet.devices.empty()) {
      *this = {};
      draft.subnet.remarks.emplace_back("The input holds several runs of ibnetdiscover, of which the last was judged.");
    }
    re2::StringPiece rest(line.data(), line.size());
    std::array<std::string, 4> parts;
    if (has(line, "-") && RE2::Consume(&rest, k_heading, parts.data(), &parts[1]))
      return take_heading(parts[0].front(), hex_in(parts[1]), {rest.data(), rest.size()});
    if (has(line, "\"[") && RE2::Consume(&rest, k_port_start, parts.data(), &parts[1], &parts[2], &parts[3]))
      return take_port(line, parts, {rest.data(), rest.size()});
    if (has(line, "\"") || line.starts_with('[') || line.starts_with("Switch"))
      return m_current && RE2::FullMatch(rest, k_beginning) ? Fit::cut : Fit::foreign;
    if (has(line, "devid=0x")) m_model = static_cast<int>(hex_in(cut(line, "devid=").second) & 0xffffU);
    if (has(line, "# Initiated from node ")) m_start = hex_in(cut(line, "from node ").second);
    if (has(line, "DR path ") && has(line, "bad status 110")) m_timeouts.emplace_back(line);
    return Fit::foreign;
  }

  Subnet finish() override {
    draft.require_both_ends("ibnetdiscover");
    for (const std::string& line : m_timeouts) place_timeout(line);
    return std::move(draft.subnet);
  }

 private:
  // From the first quote to the last.
  static std::optional<std::string_view> quoted_in(std::string_view comment) {
    const size_t first = comment.find('"');
    const size_t last = comment.rfind('"');
    return first < last ? std::optional(comment.substr(first + 1, last - first - 1)) : std::nullopt;
  }

  static std::optional<int> lid_in(std::string_view text) {
    return leading_number<std::uint16_t>(cut(text, "lid ").second);
  }

  Fit take_heading(char letter, std::uint64_t guid, std::string_view comment) {
    const auto description = quoted_in(comment);
    const auto lid = description && letter == 'S' ? lid_in(comment.substr(comment.rfind('"'))) : std::nullopt;
    if (!description || (letter == 'S' && !has(comment.substr(comment.rfind('"')), "lmc"))) return Fit::cut;
    m_current = draft.device(guid, {guid_text(guid), type_of_letter(letter), std::string(*description), m_model, lid});
    m_model = 0;
    return Fit::taken;
  }

  Fit take_port(std::string_view line, const std::array<std::string, 4>& parts, std::string_view rest) {
    const auto description = quoted_in(rest);
    const Strings after = split(description ? rest.substr(rest.rfind('"') + 1) : "");  // lid 12 4xEDR
    const auto [lanes, speed] = cut(after.size() > 2 ? after[2] : std::string_view(), "x");
    const LinkRate rate{std::min(port_number(lanes), 12), speed_named(speed)};
    // The oldest dumps have no rates. In one that has, a line without has lost its end.
    if (after.size() < 2 || (m_has_rates && rate.speed == LaneSpeed::unknown && !has(line, "??"))) return Fit::cut;
    m_has_rates = m_has_rates || rate.speed != LaneSpeed::unknown;
    if (!m_current) {
      draft.note_damage("it begins in the middle of a record");
      return Fit::taken;
    }
    const DeviceType type = type_of_letter(parts[1].front());
    const std::uint64_t guid = hex_in(parts[2]);
    const auto far_lid = leading_number<std::uint16_t>(after[1]);
    const Device seen{guid_text(guid), type, std::string(*description), 0,
                      type == DeviceType::switch_chip ? std::optional<int>(far_lid) : std::nullopt};
    const Jack near{*m_current, port_number(parts[0])};
    const Jack far = draft.link(near, {draft.device(guid, seen), port_number(parts[3])}, rate);
    if (type == DeviceType::switch_chip) return Fit::taken;
    draft.subnet.port(far).lid = far_lid;
    draft.subnet.devices[far.device].description = *description;
    if (const std::string_view own = cut(cut(rest, "#").first, "(").second; !own.empty())
      draft.subnet.port(far).guid = guid_text(hex_in(own));
    return Fit::taken;
  }

  // "umad (DR path slid 0; dlid 0; 0,1,17 Attr 0x11:0) bad status 110"
  void place_timeout(std::string_view line) {
    const auto [way, attribute] = cut(cut(line, "dlid 0; 0").second, " Attr 0x");
    const Strings hops = split(way, ",");
    std::optional<size_t> device = draft.find(m_start);
    for (size_t hop = 0; device && hop < hops.size(); ++hop) {
      DevicePort& port = draft.subnet.port({*device, port_number(hops[hop])});
      if (port.far_side != FarSide::known && hop + 1 == hops.size()) {
        port.far_side = FarSide::silent;
        return;
      }
      device = port.far_side == FarSide::known ? std::optional(port.peer.device) : std::nullopt;
    }
    const int number = attribute.starts_with("15:") ? port_number(attribute.substr(3)) : 0;
    if (!device) {
      draft.subnet.completeness = Completeness::partial;
      add_once(draft.subnet.remarks, "ibnetdiscover got no answer from a place that its output does not show.");
    } else if (number > 0 && draft.subnet.port({*device, number}).far_side == FarSide::none) {
      draft.subnet.port({*device, number}).far_side = FarSide::unread;
    }
  }

  std::optional<size_t> m_current;
  int m_model = 0;
  bool m_has_rates = false;
  std::uint64_t m_start = 0;
  Strings m_timeouts;
};

// SW 3 7 0x0002c90300bb0000 4x EDR - CA 12 1 0x0002c90300aa0011 ( 'leaf1' - 'cn07 mlx5_0' )
class PortList : public Format {
 public:
  Fit take(std::string_view line) override {
    static const RE2 k_near(R"(^[^'"]*?(SW|CA|RT) +(\d+) +(\d+) +0x([0-9a-f]{16})(?: +(\S+)(?: +([A-Z?]\S*))?)? *)",
                            RE2::Latin1);
    static const RE2 k_far(R"(- +(SW|CA|RT) +(\d+) +(\d+) +0x([0-9a-f]{16}) +\( '(.*?)' - '(.*)' \))", RE2::Latin1);
    re2::StringPiece rest(line.data(), line.size());
    End near;
    End far;
    std::string lanes;
    std::string speed;
    if (!has(line, " 0x") ||
        !RE2::Consume(&rest, k_near, &near.type, &near.lid, &near.port, &near.guid, &lanes, &speed))
      return Fit::foreign;
    if (rest.size() > 1 && rest.starts_with("'") && rest.ends_with("'")) return Fit::taken;  // it has no cable
    if (!RE2::FullMatch(rest, k_far, &far.type, &far.lid, &far.port, &far.guid, &near.description, &far.description))
      return Fit::cut;
    const Jack own = place(near);
    note(far, draft.link(own, place(far), {std::min(port_number(lanes), 12), speed_named(speed)}));
    note(near, own);
    return Fit::taken;
  }

  Subnet finish() override {
    draft.require_both_ends("ibnetdiscover -p");
    return std::move(draft.subnet);
  }

 private:
  struct End {
    std::string type, lid, port, guid, description;
  };

  // Only ports' GUIDs are listed. Those of a two-port adapter are its own plus the port's number.
  Jack place(const End& end) {
    const bool is_switch = end.type == "SW";
    const std::uint64_t guid = hex_in(end.guid);
    const int number = port_number(end.port);
    const std::uint64_t key = is_switch ? guid : ~(guid - static_cast<unsigned>(number));
    const auto lid = is_switch ? std::optional<int>(leading_number<std::uint16_t>(end.lid)) : std::nullopt;
    return {draft.device(key, {guid_text(guid), type_of_letter(end.type.front()), end.description, 0, lid}), number};
  }

  void note(const End& end, Jack jack) {
    if (end.type == "SW") return;
    draft.subnet.port(jack).guid = guid_text(hex_in(end.guid));
    draft.subnet.port(jack).lid = leading_number<std::uint16_t>(end.lid);
  }
};

}  // namespace

std::unique_ptr<Format> topology_format() {
  return std::make_unique<Topology>();
}

std::unique_ptr<Format> port_list_format() {
  return std::make_unique<PortList>();
}

}  // namespace ibdoctor::fabric
