#include <fmt/format.h>

#include "report/manual.hpp"

namespace ibdoctor::report {
namespace {

std::string help_row(const std::string& left, const std::string& right, size_t width) {
  return left.size() + 2 > width ? fmt::format("  {}\n  {:<{}}{}\n", left, "", width, right)
                                 : fmt::format("  {:<{}}{}\n", left, width, right);
}

}  // namespace

std::string help_text(const Manual& manual) {
  std::string text = manual.program.description + "\n\nUsage: ibdoctor [COMMAND] [OPTIONS]\n";
  std::string task;
  for (const CommandHelp& command : manual.commands) {
    if (command.task != task) text += fmt::format("\n{}:\n", task = command.task);
    text += help_row(command.name, command.description, 10);
  }
  return fmt::format("{}\n{}\n", text, manual.program.footer);
}

std::string help_text(const CommandHelp& command) {
  std::string operands;
  std::string rows;
  for (const OptionHelp& option : command.options) {
    const std::string value =
        option.names.empty() && !option.choices.empty() ? join(option.choices, "|") : option.value;
    const std::string operand = option.takes_many ? value + "..." : value;
    if (option.names.empty()) operands += option.is_required ? " " + operand : " [" + operand + "]";
    rows += help_row(std::string(trim(join(option.names, ",") + " " + value)), option.description, 26);
  }
  return fmt::format("{}\n\nUsage: ibdoctor {} [OPTIONS]{}\n\n{}\n{}\n", command.description, command.name, operands,
                     rows, command.footer);
}

}  // namespace ibdoctor::report
