#include "fabric/dumps.hpp"

#include <span>

#include <re2/re2.h>

#include "fabric/draft.hpp"
#include "util/error.hpp"
#include "util/search.hpp"

namespace ibdoctor::fabric {
namespace {

constexpr size_t k_longest_line = 16384;

// Without colours, mail's quoting marks and the blanks around it.
std::string plain_line(std::string_view raw) {
  static const RE2 k_escape(R"(\x1b\[[0-9;?]*[a-zA-Z])", RE2::Latin1);
  std::string line(raw.substr(0, k_longest_line));
  if (has(line, "\x1b")) RE2::GlobalReplace(&line, k_escape, "");
  line.erase(0, line.find_first_not_of("> \t"));
  return line.substr(0, line.find_last_not_of(k_blanks) + 1);
}

// A line that breaks off must not be completed with the next record.
bool starts_record(const std::string& line) {
  static const RE2 k_start(
      R"(\[\d+\]|(?:Switch|Ca|Rt|CA:|Switch:|Errors for|GUID|vendid=|END_)[\s\w]|(?:SW|CA) +\d+ +\d+ 0x\w+ \d+x|\d+ +\d+\[[ \d]*\] +==|0x\w+,)",
      RE2::Latin1);
  re2::StringPiece text(line);
  return RE2::Consume(&text, k_start);
}

class Formats {
 public:
  Formats() {
    // The richest first.
    for (const auto make : {database_format, topology_format, lst_format, port_list_format, link_info_format,
                            error_list_format, pm_format})
      m_all.push_back(make());
  }

  void read(std::string_view text) {
    Strings lines = split(text, "\r\n");
    for (std::string& line : lines) line = plain_line(line);
    std::erase(lines, "");
    for (size_t index = 0; index < lines.size(); ++index) {
      for (const auto& format : m_all) {
        const Format::Fit fit = format->take(lines[index]);
        if (fit == Format::Fit::cut) index += take_wrapped(*format, std::span(lines).subspan(index));
        if (fit != Format::Fit::foreign) break;
      }
    }
  }

  std::vector<Subnet> finish() {
    std::vector<Subnet> subnets;
    for (const auto& format : m_all) {
      Subnet subnet = format->finish();
      if (!subnet.devices.empty() || subnet.counted_ports > 0) subnets.push_back(std::move(subnet));
    }
    return subnets;
  }

 private:
  // Mail breaks a line at a blank, and a terminal anywhere. Gives the number of further lines that it took.
  static size_t take_wrapped(Format& format, std::span<const std::string> lines) {
    constexpr size_t k_most_parts = 8;
    for (const char* glue : {" ", ""}) {
      std::string whole = lines.front();
      for (size_t more = 1; more < std::min(lines.size(), k_most_parts) && !starts_record(lines[more]); ++more) {
        if (format.take(whole.append(glue).append(lines[more])) == Format::Fit::taken) return more;
      }
    }
    format.draft.note_damage(fmt::format("a line breaks off: {}", lines.front().substr(0, 60)));
    return 0;
  }

  std::vector<std::unique_ptr<Format>> m_all;
};

// Adds what a poorer dump of the same fabric knows.
class Overlay {
 public:
  explicit Overlay(Subnet& base) : m_base(base) {
    for (size_t index = 0; index < base.devices.size(); ++index) {
      for (const DevicePort& port : base.devices[index].ports) {
        m_jacks[{base.devices[index].guid, port.number}] = m_jacks[{port.guid, port.number}] = {index, port.number};
      }
      m_devices.insert(base.devices[index].guid);
    }
  }

  void add(const Subnet& more) {
    size_t strangers = 0;
    for (const Device& device : more.devices) {
      for (const DevicePort& port : device.ports) {
        const std::string& guid = port.guid.empty() ? device.guid : port.guid;
        if (const auto found = m_jacks.find({guid, port.number}); found != m_jacks.end() && !guid.empty()) {
          add_port(port, m_base.port(found->second));
        } else if (port.counters && !m_devices.contains(guid)) {
          ++strangers;
          m_base.devices.push_back({device.guid,
                                    device.type,
                                    device.description,
                                    0,
                                    {},
                                    {{.number = port.number, .counters = port.counters}}});
        }
      }
    }
    if (strangers > 0 && m_base.completeness != Completeness::partial)
      m_base.remarks.push_back(
          fmt::format("The list of cables lacks {} with counters. Are the files of one fabric and time?",
                      counted(strangers, "port")));
    m_base.counted_ports = std::max(m_base.counted_ports, more.counted_ports);
    append(m_base.remarks, more.remarks);
    for (const std::string& what : more.damage)
      m_base.remarks.push_back(fmt::format("A further dump is damaged or cut off: {}.", what));
  }

 private:
  static void add_port(const DevicePort& seen, DevicePort& port) {
    if (port.state == PortState::unknown) port.state = seen.state;
    if (port.best_speed == LaneSpeed::unknown) port.best_speed = seen.best_speed;
    if (port.rate.lanes == 0) port.rate = seen.rate;
    if (!port.counters) port.counters = seen.counters;
  }

  Subnet& m_base;
  std::map<std::pair<std::string, int>, Jack> m_jacks;
  std::set<std::string> m_devices;
};

}  // namespace

bool may_hold_dump(std::string_view text) {
  return std::ranges::any_of(
      Names{"\"S-", "\"H-", "] ==(", " Ports:", "START_NODES", "GUID 0x", "' - '", "Lid=0x", "lid=0x"},
      [&](std::string_view mark) { return find_in_large(text, mark) != std::string_view::npos; });
}

std::optional<Subnet> read_dumps(const std::vector<std::string_view>& texts) {
  Formats formats;
  for (const std::string_view text : texts) formats.read(text);
  std::vector<Subnet> subnets = formats.finish();
  if (subnets.empty()) return std::nullopt;
  for (Subnet& subnet : subnets) {
    if (!subnet.damage.empty()) subnet.completeness = Completeness::partial;
  }
  std::ranges::stable_sort(subnets, std::greater{}, &Subnet::completeness);
  Subnet base = std::move(subnets.front());
  Overlay overlay(base);
  for (const Subnet& more : std::span(subnets).subspan(1)) overlay.add(more);
  return base;
}

void apply_name_map(std::string_view text, std::string_view name, Subnet& subnet) {
  std::map<std::string, std::string> names;
  for (const std::string_view raw : lines_of(utf8_text(text, name))) {
    std::string_view line = trim(raw);
    if (starts_with_any(line, {"H-", "S-"})) line.remove_prefix(2);
    const size_t blank = std::min(line.find_first_of(" \t"), line.size());
    const std::string_view rest = trim(line.substr(blank));
    const std::string_view given = trim(rest.starts_with('"') ? cut(rest.substr(1), "\"").first : cut(rest, "#").first);
    constexpr size_t k_shortest_guid = 8;
    if (blank >= k_shortest_guid && hex_in(line) != 0 && !given.empty()) names.emplace(guid_text(hex_in(line)), given);
  }
  const auto is_entry = [](std::string_view line) { return !trim(line).empty() && !trim(line).starts_with('#'); };
  if (names.empty() && std::ranges::any_of(lines_of(text), is_entry))
    throw Error("{} is no node-name map: no line has a GUID and a name", name);
  for (Device& device : subnet.devices) {
    Strings guids = map_to(device.ports, &DevicePort::guid);
    guids.insert(guids.begin(), device.guid);
    if (const std::string* known = first_where(guids, [&](const std::string& guid) { return names.contains(guid); }))
      device.description = names.at(*known);
  }
}

}  // namespace ibdoctor::fabric
