#pragma once

#include "model/finding.hpp"

namespace ibdoctor::report {

struct RulePage {
  std::string id;
  Scope scope;
  std::string title;
  std::string text;
};

struct OptionHelp {
  Strings names{};      // none for an operand
  std::string value{};  // "FILE"; empty for a flag
  std::string description{};
  Strings choices{};
  bool is_required = false;
  bool takes_many = false;
};

struct CommandHelp {
  std::string name{};
  std::string description{};
  std::string footer{};
  std::vector<OptionHelp> options{};
  std::string task{};  // under which --help lists it
};

struct Manual {
  CommandHelp program{};
  std::vector<CommandHelp> commands{};
  std::vector<RulePage> rules{};
};

// For --help.
std::string help_text(const Manual& manual);
std::string help_text(const CommandHelp& command);

std::string man_overview(const Manual& manual);
std::string man_page(const CommandHelp& command);
std::string rule_reference(const std::vector<RulePage>& rules);  // in Markdown

std::string bash_completion(const Manual& manual);
std::string zsh_completion(const Manual& manual);

}  // namespace ibdoctor::report
