#pragma once

#include <optional>

#include "sys/deadline.hpp"
#include "sys/file.hpp"
#include "sys/rights.hpp"
#include "util/text.hpp"

namespace ibdoctor::sys {

// A running program, found on PATH, whose standard streams are ours. It is ended with this object, or with this
// process. Root runs no program that a user controls, and the complaint then says so.
class Program {
 public:
  explicit Program(const Strings& command, const std::optional<Surroundings>& surroundings = {});
  // In a session of its own, where the terminal's Ctrl-C does not reach it.
  struct Apart {};
  Program(const Strings& command, Apart);
  // A copy of this process, which does the work and ends. It is apart too.
  explicit Program(const std::function<void()>& work);
  Program(const Program&) = delete;
  ~Program();

  void say(std::string_view text);
  void close_input() { m_input = Descriptor(); }

  // Waits until it has written or ended, and takes what it wrote. False once it has ended, the time is up, or the user
  // has interrupted.
  bool await(Deadline deadline);
  // The same for whichever of several is first. A signal ends the wait too.
  static void await_any(const std::vector<Program*>& programs, Deadline deadline);

  // The next whole line of its output that has arrived. One of over 64 MiB is dropped.
  std::optional<std::string> take_line();
  // The last lines of its errors.
  std::string complaint() const;
  bool complained_of(std::string_view words) const { return has(m_complaint, words); }

  bool has_ended() const { return !m_output && !m_errors; }
  // Does not wait for it.
  void ask_to_end() const;
  // Its exit status, or 128 plus the signal. One that still runs is ended first.
  int finish();

 private:
  // `prepare` runs in the child before it gets our streams, and `work` after that.
  void start(const std::function<bool()>& prepare, const std::function<void()>& work);

  pid_t m_pid = -1;
  std::optional<int> m_status;
  Descriptor m_input;
  Descriptor m_output;
  Descriptor m_errors;
  std::string m_unread;
  size_t m_searched = 0;
  std::string m_complaint;
};

}  // namespace ibdoctor::sys
