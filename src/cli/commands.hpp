#pragma once

#include <CLI/CLI.hpp>

#include "cli/options.hpp"

namespace ibdoctor::cli {

// The commands that have been defined, and the options that several of them share.
struct Commands {
  using Command = int (*)(const Options&);

  Commands();

  CLI::App& add(const std::string& name, Command command, const std::string& question, const std::string& examples);
  void add_framed(CLI::App& command);
  void add_root(CLI::App& command);
  void add_sources(CLI::App& command);
  void add_subject(CLI::App& command);
  void add_no_probe(CLI::App& command);
  void add_config(CLI::App& command);
  void add_site(CLI::App& command);
  void add_launch_line(CLI::App& command);
  void add_interval(CLI::App& command);
  void add_nodes(CLI::App& command, const std::string& which);
  CLI::Option* add_job(CLI::App& command, const std::string& purpose);
  void add_ignore(CLI::App& command);
  void add_format(CLI::App& command, const Strings& formats = {"text", "json"});

  CLI::App app;
  Options options;
  Strings take_launch_line;
  std::map<std::string, Command> actions;
};

CLI::Validator not_empty();

// For that command, or for the whole program if the word is an option.
std::string help_for(const CLI::App& app, const std::string& command);

// `run` starts once for each rank, so if the first word is a command, only that one is defined.
void define_commands(Commands& all, std::string_view first_word);

}  // namespace ibdoctor::cli
