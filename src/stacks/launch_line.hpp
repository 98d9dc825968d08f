#pragma once

#include <deque>

#include "model/job.hpp"
#include "model/wrappers.hpp"

namespace ibdoctor::stacks {

struct LaunchLine {
  Launch launch{};
  std::string command{};             // "mpirun", or empty if the line starts with the program
  std::vector<Setting> variables{};  // the strongest first
  Strings rest{};                    // the program and its arguments, after any wrappers
  Strings host_lists{};              // what mpirun is given for its hosts: lists, or the names of files
  Environment options{};             // those of srun, with their values
};

// Reads "VAR=x mpirun OPTIONS ./app" and its like, for srun and each stack's mpirun. It sees through plain wrappers,
// such as timeout, and notes in the launch what it cannot follow.
LaunchLine parse_launch_line(const Strings& words, const std::string& source);

bool is_launcher(std::string_view program);

// Why the settings are not known, if these words stand where the program should. Empty if nothing speaks against it.
std::string doubt_about_program(const Strings& rest);

// Its variables that configure a stack.
std::vector<Setting> settings_in(const LaunchLine& line);

// A launch line that is being read. A stack's mpirun uses this to read its own options.
class LineReader {
 public:
  LineReader(const Strings& words, const std::string& source) : m_words(words.begin(), words.end()), m_source(source) {}
  LaunchLine read();

  // The next word; empty at the end of the line.
  std::string take();
  // What follows the "=" of the current option, or else the next word.
  std::string take_value();
  void set(std::string_view name, std::string_view value);
  // Sets the variable, if the word is NAME=VALUE.
  void assign(const std::string& word);
  // The same, and notes that the launcher passes that variable on.
  void forward(const std::string& word);

 private:
  bool next_is_option() const { return !m_words.empty() && m_words[0].starts_with('-'); }
  void doubt(const std::string& why);
  void skip_wrappers();
  void skip_options_of(const PlainWrapper& wrapper);
  void read_srun_option();
  void read_mpirun_option();

  std::deque<std::string> m_words;
  const std::string& m_source;
  std::string m_option;
  LaunchLine m_line;
};

}  // namespace ibdoctor::stacks
