#include <re2/re2.h>

#include "fabric/draft.hpp"

namespace ibdoctor::fabric {
namespace {

// GUID 0x2c90300bb0000 port 7: [SymbolErrorCounter == 40] [PortXmitWait == 9]
class ErrorList : public Format {
 public:
  Fit take(std::string_view line) override {
    static const RE2 k_heading(R"x(^[^"]*?Errors for (?:0x([0-9a-f]+) )?"(.*)"$)x", RE2::Latin1);
    static const RE2 k_port(R"(^[^"]*?GUID 0x([0-9a-f]+) port (\d+|ALL):)", RE2::Latin1);
    static const RE2 k_count(R"(\[(\w+) ?== ?(\d+)[^\]]*\])", RE2::Latin1);
    static const RE2 k_peer(R"x(Link info:.*==> +(?:0x([0-9a-f]+) +)(?:\d+ +)?(\d+)\[[ \d]*\] +"(.*)")x", RE2::Latin1);
    re2::StringPiece rest(line.data(), line.size());
    std::string guid;
    std::string word;
    std::string name;
    if (has(line, "Errors for ") && RE2::FullMatch(rest, k_heading, &guid, &name)) {
      m_heading = {"", guid.empty() ? DeviceType::adapter : DeviceType::switch_chip, name};
      return Fit::taken;
    }
    if (has(line, " ports checked, ")) {
      draft.subnet.counted_ports = leading_number(line.substr(line.rfind('#') + 1)).value_or(0);
      m_has_summary = true;
    }
    if (m_port && has(line, "Link info:") && RE2::PartialMatch(rest, k_peer, &guid, &word, &name)) {
      const DeviceType type = port_number(word) > 2 ? DeviceType::switch_chip : DeviceType::adapter;
      const Jack far{draft.device(hex_in(guid), {guid_text(hex_in(guid)), type, name}), port_number(word)};
      draft.subnet.connect(*m_port, far);
      return Fit::taken;
    }
    const bool starts = has(line, "GUID 0x") && RE2::Consume(&rest, k_port, &guid, &word);
    if (!starts && !(m_port && line.starts_with('[') && has(line, " == "))) return Fit::foreign;
    if (!line.ends_with(']')) return Fit::cut;
    if (starts) start_port(hex_in(guid), port_number(word));
    for (std::uint64_t count = 0; m_port && RE2::FindAndConsume(&rest, k_count, &name, &count);)
      add_counter(*draft.subnet.port(*m_port).counters, name, count);
    return Fit::taken;
  }

  Subnet finish() override {
    if (!m_has_summary && !draft.subnet.devices.empty())
      draft.subnet.remarks.emplace_back("The output of ibqueryerrors has no summary at its end, so it may be cut off.");
    return std::move(draft.subnet);
  }

 private:
  // The line for port ALL is a sum, and port 0 has no cable.
  void start_port(std::uint64_t guid, int number) {
    m_heading.guid = guid_text(guid);
    const size_t device = draft.device(guid, m_heading);
    draft.subnet.devices[device].type = m_heading.type;
    m_port = number == 0 ? std::nullopt : std::optional(Jack{device, number});
    if (m_port) draft.subnet.port(*m_port).counters.emplace();
  }

  Device m_heading;
  std::optional<Jack> m_port;
  bool m_has_summary = false;
};

}  // namespace

std::unique_ptr<Format> error_list_format() {
  return std::make_unique<ErrorList>();
}

}  // namespace ibdoctor::fabric
