#include "report/text.hpp"

#include <fmt/format.h>

#include "report/blocks.hpp"
#include "report/ping.hpp"

namespace ibdoctor::report {
namespace {

std::string port_table(std::vector<PortRow> ports) {
  constexpr long k_most_of_other_jobs = 4;
  const auto is_others = [](const PortRow& port) { return port.role == PortRole::other_job; };
  const size_t hidden =
      std::ranges::count_if(ports, is_others) > k_most_of_other_jobs ? std::erase_if(ports, is_others) : 0;
  const auto any = [&](auto test) { return std::ranges::any_of(ports, test); };
  const bool has_gpus = any([](const PortRow& port) { return !port.gpu.empty(); });
  const bool is_large = ports.size() > 2 || has_gpus;
  const std::vector<bool> shown{any([&](const PortRow& port) { return port.host != ports.front().host; }),
                                true,
                                is_large,
                                true,
                                true,
                                true,
                                is_large && any([](const PortRow& port) { return port.numa_node.has_value(); }),
                                has_gpus,
                                true,
                                true};
  std::vector<Strings> rows;
  const auto add = [&](const Strings& cells) {
    Strings& row = rows.emplace_back();
    for (size_t column = 0; column < cells.size(); ++column) {
      if (shown[column]) row.push_back(cells[column]);
    }
  };
  add({"HOST", "PORT", "ROLE", "LINK", "STATE", "RATE", "NUMA", "GPU", "INTERFACE", ""});
  for (const PortRow& port : ports) {
    const bool has_rate = port.gbps && port.state != PortState::down;
    add({port.host, port.name, name_of(port.role), port.network, name_of(port.state),
         has_rate ? fmt::format("{} Gb/s", *port.gbps) : "-", port.numa_node ? std::to_string(*port.numa_node) : "-",
         port.gpu.empty() ? "-" : port.gpu,
         std::string(trim(join(port.interfaces, ",") + " " + join(port.addresses, ","))), port.best ? "best" : ""});
  }
  return as_table(rows, "  ") +
         (hidden > 0 ? fmt::format("  and {} that are not this job's\n", counted(hidden, "port")) : "");
}

std::string decision_table(const std::vector<Decision>& decisions) {
  std::vector<Strings> rows{{"CANDIDATE", "PORT", "OUTCOME", "WHY"}};
  for (const Decision& decision : decisions) {
    rows.push_back({decision.candidate, decision.port, decision.reason == Reason::taken ? "taken" : "dropped",
                    decision.why + (decision.setting ? fmt::format("  [{}]", decision.setting->source) : "")});
  }
  return as_table(rows, "  ");
}

std::string one_screen(Report report, Colour colour) {
  constexpr size_t k_most_ports = 8;
  constexpr size_t k_most_others = 7;
  constexpr size_t k_most_evidence = 4;
  const auto is_other = [&](const Finding& finding) {
    return &finding != report.findings.data() && finding.caused_by.empty();
  };
  const Findings others = filter(report.findings, is_other);
  report.findings = filter(report.findings, std::not_fn(is_other));
  if (!report.findings.empty() && report.findings.front().evidence.size() > k_most_evidence) {
    report.findings.front().evidence.resize(k_most_evidence);
    report.findings.front().evidence.back() = {"and more, which --verbose shows"};
  }
  const bool has_table = !report.ports.empty() && report.ports.size() <= k_most_ports;
  Strings blocks = around(has_table ? port_table(report.ports) : "", report, colour);
  std::string lines;
  for (const Finding& finding : others | std::views::take(k_most_others)) lines += headline(finding, colour);
  if (others.size() > k_most_others) lines += fmt::format("and {} more\n", others.size() - k_most_others);
  if (!others.empty()) blocks.push_back(lines + "--verbose shows these in full.\n");
  if (!has_table && !report.ports.empty())
    report.remarks.push_back(fmt::format("--verbose lists the {} ports.", report.ports.size()));
  return concluded(blocks, report, colour);
}

}  // namespace

std::string as_table(const std::vector<Strings>& rows, std::string_view indent) {
  std::map<size_t, size_t> widths;
  for (const Strings& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    std::string line(indent);
    for (size_t column = 0; column < row.size(); ++column)
      line += fmt::format("{:<{}}", printable(row[column]), widths[column] + 2);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string as_text(const Report& report, Colour colour) {
  if (report.is_brief) return one_screen(report, colour);
  Strings blocks = around(report.ports.empty() ? "" : port_table(report.ports), report, colour);
  if (report.with_reasons && !report.verdict.decisions.empty())
    blocks.push_back(decision_table(report.verdict.decisions));
  return concluded(blocks, report, colour);
}

std::string as_text(const std::vector<Resolved>& settings, const Report& report, Colour colour) {
  // One long value would push every source off the screen.
  constexpr size_t k_widest = 48;
  std::vector<Strings> rows{{"SETTING", "FROM"}};
  const auto add = [&](const std::string& text, const std::string& source) {
    rows.push_back(text.size() > k_widest ? Strings{fmt::format("{}  {}", text, source)} : Strings{text, source});
  };
  for (const Resolved& setting : settings) {
    add(fmt::format("{} = {}", setting.name, setting.value), setting.source);
    for (const Setting& beaten : setting.overrides) add("  overrides " + beaten.value, beaten.source);
  }
  return join(around(settings.empty() ? "No such setting is made. On a live node, --all lists the defaults too.\n"
                                      : as_table(rows, "  "),
                     report, colour),
              "\n");
}

std::string as_text(const Ping& ping, const Report& report, Colour colour) {
  return concluded(around(ping_tables(ping), report, colour), report, colour);
}

std::string as_refusal(const Report& report) {
  std::string text =
      printable(
          fmt::format("ibdoctor: not starting the program, because {} cannot use RDMA (--allow-tcp starts it anyway)",
                      report.host.empty() ? "this node" : report.host)) +
      "\n";
  for (const Finding& finding : report.findings) {
    if (finding.caused_by.empty()) text += finding_text(finding, report, Colour::off);
  }
  return report.findings.empty() ? text + verdict_line(report, Colour::off) : text;
}

}  // namespace ibdoctor::report
