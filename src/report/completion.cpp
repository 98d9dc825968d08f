#include <fmt/format.h>

#include "report/manual.hpp"

namespace ibdoctor::report {
namespace {

// The words that an option's value may be, if they are known.
Strings values_of(const OptionHelp& option, const Manual& manual) {
  if (option.value == "COMMAND") return map_to(manual.commands, &CommandHelp::name);
  return option.value == "ID" || option.value == "ID,..." ? map_to(manual.rules, &RulePage::id) : option.choices;
}

std::string zsh_specification(const OptionHelp& option, const Manual& manual) {
  const Strings values = values_of(option, manual);
  const std::string action = !values.empty()                                    ? fmt::format("({})", join(values, " "))
                             : option.value == "HOST"                           ? "_hosts"
                             : is_one_of(option.value, {"FILE", "DIR", "PATH"}) ? "_files"
                                                                                : " ";
  const std::string value = option.value.empty() ? "" : fmt::format(":{}:{}", option.value, action);
  if (option.names.empty()) return shell_word(option.choices.empty() ? "*" + value : value);
  std::string description;
  for (const char letter : option.description)
    description += (has("[]:", {&letter, 1}) ? "\\" : "") + std::string(1, letter);
  const auto for_name = [&](const auto& name) {
    return shell_word(fmt::format("*{}[{}]{}", name, description, value));
  };
  return join(map_to(option.names, for_name), " ");
}

}  // namespace

std::string bash_completion(const Manual& manual) {
  std::string values;
  std::string words;
  for (const CommandHelp& command : manual.commands) {
    Strings options;
    Strings operands;
    for (const OptionHelp& option : command.options) {
      append(options, option.names);
      if (option.names.empty()) append(operands, values_of(option, manual));
      for (const std::string& name : option.value.empty() ? Strings{} : option.names)
        values += fmt::format("    '{} {}') words='{}' ;;\n", command.name, name, join(values_of(option, manual), " "));
    }
    words += fmt::format("    '{0} '*) [[ $2 == -* ]] && words='{1}' || words='{2}' ;;\n", command.name,
                         join(options, " "), join(operands, " "));
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_ibdoctor() {{
  local command=${{COMP_WORDS[1]}} words=
  [[ $command != -* ]] || command=check
  case "$command $3" in
{}{}  esac
  [[ $COMP_CWORD != 1 || $2 == -* ]] || words='{}'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _ibdoctor ibdoctor
)sh",
                     values, words, join(map_to(manual.commands, &CommandHelp::name), " "));
}

std::string zsh_completion(const Manual& manual) {
  std::string commands;
  std::string cases;
  for (const CommandHelp& command : manual.commands) {
    commands += fmt::format("  {}\n", shell_word(command.name + ":" + command.description));
    const auto specify = [&](const OptionHelp& option) { return zsh_specification(option, manual); };
    cases += fmt::format("  {}) _arguments -S \\\n    {} ;;\n", command.name,
                         join(map_to(command.options, specify), " \\\n    "));
  }
  return fmt::format(R"sh(#compdef ibdoctor
local -a commands=(
{})
local command=$words[2]
if [[ $command == -* ]]; then
  command=check
elif ((CURRENT == 2)); then
  _describe command commands
  return
else
  shift words
  ((CURRENT--))
fi
case $command in
{}esac
)sh",
                     commands, cases);
}

}  // namespace ibdoctor::report
