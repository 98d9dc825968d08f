#include "report/manual.hpp"

#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

// CLI11 gives "FILE" for a value, and ":{text,json}" for a choice.
report::OptionHelp help_of_option(const CLI::Option* option) {
  const std::string type = option->get_type_name();
  report::OptionHelp help{.description = option->get_description(), .choices = split(cut(type, "{").second, ",}")};
  for (const std::string& name : option->get_snames()) help.names.push_back("-" + name);
  for (const std::string& name : option->get_lnames()) help.names.push_back("--" + name);
  if (help.names.empty()) {
    help.value = option->get_name();
    help.is_required = option->get_required();
    help.takes_many = option->get_expected_max() > 1;
  } else if (option->get_type_size_max() > 0 && option->get_expected_max() > 0) {
    help.value = help.choices.empty() ? cut(type, ":").first : join(help.choices, "|");
  }
  return help;
}

report::CommandHelp help_of_command(const CLI::App* command) {
  const auto shown = command->get_options([](const CLI::Option* option) { return !option->get_group().empty(); });
  return {command->get_name(), command->get_description(), command->get_footer(), map_to(shown, help_of_option),
          command->get_group()};
}

}  // namespace

std::string help_for(const CLI::App& app, const std::string& command) {
  if (!command.starts_with('-')) return report::help_text(help_of_command(app.get_subcommand(command)));
  return report::help_text(report::Manual{help_of_command(&app), map_to(app.get_subcommands({}), help_of_command)});
}

int manual(const Options& options) {
  Commands all;
  define_commands(all, "");
  const CLI::App& app = all.app;
  const report::Manual book{help_of_command(&app), map_to(app.get_subcommands({}), help_of_command), rule_pages()};
  const report::CommandHelp* command = options.operands.empty() ? nullptr : named(book.commands, options.operands[0]);
  if (!options.operands.empty() && (command == nullptr || options.format != "man"))
    throw Error("there is no {} page for '{}'", options.format, options.operands[0]);
  print(options.format == "bash"    ? report::bash_completion(book)
        : options.format == "zsh"   ? report::zsh_completion(book)
        : options.format == "rules" ? report::rule_reference(book.rules)
        : command != nullptr        ? report::man_page(*command)
                                    : report::man_overview(book));
  return 0;
}

}  // namespace ibdoctor::cli
