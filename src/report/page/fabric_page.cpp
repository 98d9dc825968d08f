#include "report/fabric.hpp"
#include "report/html.hpp"
#include "report/page/parts.hpp"

namespace ibdoctor::report {
namespace {

// The levels as rows of boxes, the highest on top. A level with many switches is wrapped.
class Picture {
 public:
  explicit Picture(const FabricReport& fabric) : m_fabric(fabric) {
    std::map<int, std::vector<const SwitchRow*>, std::greater<>> levels;
    for (const SwitchRow& row : fabric.switches) levels[row.level].push_back(&row);
    for (const auto& [level, rows] : levels)
      lay_out(fmt::format("{} ({})", level_title(level, levels.begin()->first), rows.size()), rows);
    const Findings& findings = fabric.report.findings;
    for (size_t index = 0; index < findings.size(); ++index) {
      if (findings[index].severity != Severity::note) mark(index);
    }
  }

  Html drawn() const {
    const auto boxes = [&](bool are_marked) {
      return each(m_boxes, [&](const auto& entry) {
        return entry.second.finding.has_value() == are_marked ? box(entry.second) : Html{};
      });
    };
    // A bad link lies over the switches that it passes, and under those at its ends.
    return markup(
        R"(<h2>Switches</h2><div class="scroll"><svg viewBox="0 0 {} {}" role="group" aria-label="The levels of the fabric">{}{}{}{}{}{}</svg></div>
<p class="hint">A thick line is a bad link, and a dashed one a missing cable. A short one leads to a host or to an unknown end. A marked switch has a finding at one of its ports.{}</p>)",
        k_width, m_height, sound_links(), boxes(false), m_bad_links, m_titles, boxes(true), names(),
        m_is_wrapped ? " Sound links are left out." : "");
  }

 private:
  static constexpr int k_width = 1120;
  static constexpr int k_box_height = 18;
  static constexpr int k_narrowest = 20;
  static constexpr int k_widest = 140;
  static constexpr int k_gap_between_levels = 70;
  static constexpr int k_letter_width = 7;

  struct Box {
    const SwitchRow* row = nullptr;
    int x = 0;  // of its middle
    int y = 0;
    int width = 0;
    std::optional<size_t> finding{};
  };

  void lay_out(const std::string& title, const std::vector<const SwitchRow*>& rows) {
    const int count = static_cast<int>(rows.size());
    const int step = std::clamp(k_width / count, k_narrowest, k_widest);
    const int in_a_line = std::min(count, k_width / step);
    const int line_height = 2 * k_box_height;
    m_is_wrapped = m_is_wrapped || in_a_line < count;
    m_height += m_height == 0 ? 0 : k_gap_between_levels - line_height;
    m_titles += markup(R"(<text class="name" x="0" y="{}">{}</text>)", m_height + 12, title);
    for (int index = 0; index < count; ++index) {
      const SwitchRow* row = rows[static_cast<size_t>(index)];
      m_boxes[row->device] = {row, (k_width - in_a_line * step + step) / 2 + index % in_a_line * step,
                              m_height + (1 + index / in_a_line) * line_height + 4, step - 4};
    }
    m_height += (1 + (count + in_a_line - 1) / in_a_line) * line_height;
  }

  void mark(size_t index) {
    const Finding& finding = m_fabric.report.findings[index];
    for (const std::vector<Plug>& cable : finding.cables) {
      std::vector<const Box*> ends;
      for (const Plug& plug : cable) {
        const auto found = m_boxes.find(plug.device);
        if (found == m_boxes.end()) continue;
        if (!found->second.finding) found->second.finding = index;
        ends.push_back(&found->second);
      }
      if (ends.empty()) continue;
      // A cable to a host, or to a switch that is not known, is a stub.
      const bool is_stub = ends.size() == 1 || ends[0] == ends[1];
      m_bad_links += markup(R"(<path class="bad {}{}" d="M{} {}L{} {}"><title>{}</title></path>)",
                            name_of(finding.severity), cable.back().is_empty ? " absent" : "", ends[0]->x, ends[0]->y,
                            ends.back()->x, ends.back()->y + (is_stub ? k_box_height : 0), finding.summary);
    }
  }

  Html sound_links() const {
    std::string path;
    for (const auto& [device, one] : m_boxes) {
      for (const auto& [other, count] : m_is_wrapped ? std::map<size_t, size_t>{} : one.row->cables) {
        const Box& far = m_boxes.at(other);
        if (other <= device) continue;
        // Within a level, a straight line would hide behind the boxes.
        path += fmt::format("M{} {}Q{} {} {} {}", one.x, one.y, (one.x + far.x) / 2,
                            (one.y + far.y) / 2 - (one.y == far.y ? 50 : 0), far.x, far.y);
      }
    }
    return markup(R"(<path d="{}"/>)", path);
  }

  static bool holds_its_name(const Box& one) { return (std::ssize(one.row->name) + 2) * k_letter_width <= one.width; }

  // A marked switch that is too small for its name has it above, or else below, where that covers no other name.
  Html names() const {
    struct Place {
      int x, y, width;
    };
    std::vector<Place> taken;
    Html all;
    for (const auto& [device, one] : m_boxes) {
      if (!one.finding || holds_its_name(one)) continue;
      const int width = std::min(static_cast<int>(one.row->name.size()) * (k_letter_width + 1), k_width);
      const int x = std::clamp(one.x, width / 2, k_width - width / 2);
      for (const int y : {one.y - 14, one.y + 22}) {
        const auto is_in_the_way = [&](const Place& other) {
          return other.y == y && 2 * std::abs(other.x - x) < other.width + width;
        };
        if (std::ranges::any_of(taken, is_in_the_way)) continue;
        taken.push_back({x, y, width});
        all += markup(R"(<text class="name" text-anchor="middle" x="{}" y="{}">{}</text>)", x, y, one.row->name);
        break;
      }
    }
    return all;
  }

  Html box(const Box& one) const {
    const std::string& name = one.row->name;
    const Finding* finding = one.finding ? &m_fabric.report.findings[*one.finding] : nullptr;
    const std::string sign = finding == nullptr ? "" : finding->severity == Severity::error ? "✖" : "▲";
    return markup(
        R"(<a class="{}"{}><title>{}: {}</title><rect x="{}" y="{}" width="{}" height="{}" rx="3"/><text x="{}" y="{}">{}</text></a>)",
        finding == nullptr ? "healthy" : name_of(finding->severity),
        finding == nullptr ? Html{} : markup(R"( href="#finding{}")", *one.finding), name,
        finding == nullptr ? counted(one.row->hosts.size(), "host") : finding->summary, one.x - one.width / 2,
        one.y - k_box_height / 2, one.width, k_box_height, one.x, one.y + 4,
        trim(sign + (holds_its_name(one) ? " " + name : "")));
  }

  const FabricReport& m_fabric;
  std::map<size_t, Box> m_boxes;  // by device
  Html m_titles;
  Html m_bad_links;
  int m_height = 0;
  bool m_is_wrapped = false;
};

}  // namespace

std::string as_html(const FabricReport& fabric) {
  const Report& report = fabric.report;
  const auto alarms = static_cast<size_t>(
      std::ranges::count_if(report.findings, [](const Finding& one) { return one.severity != Severity::note; }));
  PageHead head{{"ibdoctor fabric"},
                alarms > 0        ? counted(alarms, "fault") + " in the fabric"
                : fabric.is_whole ? "No fault was found"
                                  : "Only a part of the fabric is known",
                alarms > 0 || !fabric.is_whole};
  append(head.heading, report.context);
  if (fabric.time) head.seen = {*fabric.time, *fabric.time};
  Html body = fabric.switches.empty() ? Html{} : Picture(fabric).drawn();
  body += finding_section(report.findings);
  body += node_map("Hosts", fabric.hosts, report.findings, {"Adapter", "Cabled to", "Rate", "LID", "GUID"});
  if (!fabric.managers.empty()) body += markup("<h2>Subnet managers</h2><p>{}</p>", join(fabric.managers, "; "));
  return whole_page(head, report, body);
}

}  // namespace ibdoctor::report
