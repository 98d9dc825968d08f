#include "report/blocks.hpp"

#include <array>

#include <fmt/format.h>

#include "model/node_set.hpp"
#include "report/steps.hpp"

namespace ibdoctor::report {

std::string labelled(std::string_view label, const Strings& lines) {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("  {:<8}{}\n", text.empty() ? label : "", printable(line));
  return text;
}

std::string painted(std::string_view text, std::string_view code, Colour colour) {
  return colour == Colour::on ? fmt::format("\x1b[{}m{}\x1b[0m", code, printable(text)) : printable(text);
}

std::string evidence_line(const Evidence& evidence) {
  return evidence.source.empty() ? evidence.text : fmt::format("{}  [{}]", evidence.text, evidence.source);
}

std::string headline(const Finding& finding, Colour colour) {
  constexpr std::array k_codes{"1;36", "1;33", "1;31"};
  const std::string doubt = finding.confidence == Confidence::certain ? "" : name_of(finding.confidence) + ": ";
  return painted(fmt::format("{}[{}]:", name_of(finding.severity), finding.id),
                 k_codes.at(static_cast<size_t>(finding.severity)), colour) +
         " " + painted(doubt + finding.summary, "1", colour) + "\n";
}

std::string finding_text(const Finding& finding, const Report& report, Colour colour) {
  std::string text = headline(finding, colour);
  if (!finding.hosts.empty() && finding.hosts != Strings{report.host}) {
    text += labelled(
        "on:", {fold_hosts(finding.hosts) + (finding.count > 1 ? fmt::format(" ({} times)", finding.count) : "")});
  }
  if (finding.period) text += labelled("when:", {period_text(*finding.period)});
  if (!finding.jobs.empty()) text += labelled("jobs:", {in_words(finding.jobs)});
  const bool repeats = &finding != &report.findings.front() && !finding.evidence.empty() &&
                       finding.evidence == std::prev(&finding)->evidence;
  text += labelled("seen:", repeats ? Strings{"as above"} : map_to(finding.evidence, evidence_line));
  if (!finding.meaning.empty() && !repeats) text += labelled("means:", {finding.meaning});
  if (!finding.effect.empty()) text += labelled("effect:", {finding.effect});
  // A job with thousands of variables can have as many notes, and none of those is a cause.
  const bool may_be_cause = finding.severity != Severity::note || finding.count > 0;
  for (const Finding* later = &finding + 1; may_be_cause && later != std::to_address(report.findings.end()); ++later) {
    if (later->caused_by != finding.id) continue;
    text += labelled("so:", {fmt::format("{} ({})", later->summary, later->id)});
    break;
  }
  if (finding.confidence != Confidence::certain && !finding.confirm.empty())
    text += labelled("verify:", {finding.confirm});
  return text + labelled("fix:", fix_lines(finding.fix));
}

std::string verdict_line(const Report& report, Colour colour) {
  return painted("Verdict:", "1", colour) + " " + printable(report.conclusion) + "\n";
}

Strings around(const std::string& table, const Report& report, Colour colour) {
  Strings heading = report.context;
  if (!report.host.empty()) heading.insert(heading.begin(), report.host);
  Strings blocks;
  if (!heading.empty()) blocks.push_back(painted(join(heading, " · "), "1", colour) + "\n");
  if (!table.empty()) blocks.push_back(table);
  for (const Finding& finding : report.findings) {
    if (finding.caused_by.empty()) blocks.push_back(finding_text(finding, report, colour));
  }
  return blocks;
}

std::string concluded(Strings blocks, const Report& report, Colour colour) {
  if (!report.remarks.empty()) blocks.push_back(join(map_to(report.remarks, printable), "\n") + "\n");
  blocks.push_back(verdict_line(report, colour));
  return join(blocks, "\n");
}

}  // namespace ibdoctor::report
