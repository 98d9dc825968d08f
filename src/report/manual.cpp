#include "report/manual.hpp"

#include <fmt/format.h>

namespace ibdoctor::report {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : letter == '\'' ? "\\(aq" : std::string(1, letter);
  }
  return escaped;
}

std::string man_entry(const std::string& term, const std::string& text) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(text));
}

std::string man_head(const std::string& title, const std::string& description, const std::string& synopsis) {
  return fmt::format(".TH {0} 1 \"\" \"ibdoctor {1}\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n{3}\n", title,
                     IBDOCTOR_VERSION, roff(description), roff(synopsis));
}

std::string man_body(const CommandHelp& command) {
  std::string text = ".SH OPTIONS\n";
  for (const OptionHelp& option : command.options) {
    const std::string value = option.choices.empty() ? option.value : join(option.choices, "|");
    text += man_entry(std::string(trim(join(option.names) + " " + value)), option.description);
  }
  text += ".SH NOTES\n";
  for (const std::string_view line : lines_of(command.footer)) text += line.empty() ? ".PP\n" : roff(line) + "\n.br\n";
  return text;
}

}  // namespace

std::string man_overview(const Manual& manual) {
  std::string text =
      man_head("ibdoctor", manual.program.description, "ibdoctor [COMMAND] [OPTIONS]") + ".SH COMMANDS\n";
  for (const CommandHelp& command : manual.commands)
    text += man_entry(fmt::format("ibdoctor-{}(1)", command.name), command.description);
  text += man_body(manual.program) + ".SH RULES\n";
  for (const RulePage& rule : manual.rules) text += man_entry(rule.id, rule.title);
  return text;
}

std::string man_page(const CommandHelp& command) {
  std::string synopsis = fmt::format("ibdoctor {} [OPTIONS]", command.name);
  for (const OptionHelp& option : command.options) synopsis += option.names.empty() ? " " + option.value : "";
  return man_head("ibdoctor-" + command.name, command.description, synopsis) + man_body(command) +
         ".SH SEE ALSO\n.BR ibdoctor (1)\n";
}

std::string rule_reference(const std::vector<RulePage>& rules) {
  std::string text =
      "# Rules\n\n`ibdoctor rules` lists them, and `ibdoctor rules ID` shows one. `make format` writes this page from "
      "`src/rules/`.\n\n| Id | Usual scope | Finding |\n|---|---|---|\n";
  for (const RulePage& rule : rules)
    text += fmt::format("| [{0}](#{0}) | {1} | {2} |\n", rule.id, name_of(rule.scope), rule.title);
  for (const RulePage& rule : rules) text += fmt::format("\n## {}\n\n**{}.**\n\n{}\n", rule.id, rule.title, rule.text);
  return text;
}

}  // namespace ibdoctor::report
