#include "sys/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "sys/interrupt.hpp"
#include "sys/launch.hpp"
#include "sys/trust.hpp"
#include "util/error.hpp"
#include "util/lists.hpp"

namespace ibdoctor::sys {
namespace {

constexpr size_t k_longest_output_line = size_t{64} << 20U;
constexpr size_t k_most_complaint = 8000;
constexpr std::chrono::seconds k_time_to_end{3};

// Sockets, because writing to one whose reader is gone need not raise SIGPIPE.
std::array<Descriptor, 2> stream_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("cannot start a process: {}", std::strerror(errno));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void take_from(Descriptor& stream, std::string& text) {
  std::array<char, 65536> buffer;
  const ssize_t count = recv(stream.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) text.append(buffer.data(), static_cast<size_t>(count));
  if (count == 0 || (count < 0 && errno != EAGAIN)) stream = Descriptor();
}

bool leave_session() {
  return setsid() >= 0;
}

void execute(const Strings& command) {
  write_all(STDERR_FILENO, fmt::format("cannot run {}: {}\n", command.front(), become_trusted(command)));
}

}  // namespace

Program::Program(const Strings& command, const std::optional<Surroundings>& surroundings) {
  start([&] { return !surroundings || enter(*surroundings); }, [&] { execute(command); });
}

Program::Program(const Strings& command, Apart /*apart*/) {
  start(leave_session, [&] { execute(command); });
}

Program::Program(const std::function<void()>& work) {
  start(leave_session, [&] {
    try {
      work();
    } catch (const std::exception& error) {
      write_all(STDERR_FILENO, error.what());
    }
  });
}

void Program::start(const std::function<bool()>& prepare, const std::function<void()>& work) {
  std::array streams{stream_pair(), stream_pair(), stream_pair()};
  const pid_t parent = getpid();
  m_pid = fork();
  if (m_pid < 0) throw Error("cannot start a process: {}", std::strerror(errno));
  if (m_pid == 0) {
    if (!prepare()) _exit(k_not_found);
    // On SIGTERM, launchers end what they started on other nodes.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    for (size_t number = 0; number < streams.size(); ++number)
      dup2(streams.at(number)[1].get(), static_cast<int>(number));
    for (auto& ends : streams) {
      // With a standard stream closed at our start, an end can have that number itself.
      for (const Descriptor& end : ends) {
        if (end.get() > STDERR_FILENO) close(end.get());
      }
    }
    if (getppid() == parent) work();
    _exit(k_not_found);
  }
  m_input = std::move(streams[0][0]);
  m_output = std::move(streams[1][0]);
  m_errors = std::move(streams[2][0]);
}

Program::~Program() {
  finish();
}

void Program::say(std::string_view text) {
  send(m_input.get(), text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool Program::await(Deadline deadline) {
  // A signal wakes only one thread.
  constexpr std::chrono::milliseconds k_longest_sleep{100};
  if (has_ended() || was_interrupted() || Clock::now() >= deadline) return false;
  await_any({this}, std::min(deadline, Clock::now() + k_longest_sleep));
  return true;
}

void Program::await_any(const std::vector<Program*>& programs, Deadline deadline) {
  std::vector<pollfd> watched;
  for (const Program* program : programs)
    append(watched, {{program->m_output.get(), POLLIN, 0}, {program->m_errors.get(), POLLIN, 0}});
  wait_for_any(watched, deadline);
  auto polled = watched.begin();
  for (Program* program : programs) {
    if (program->m_unread.size() > k_longest_output_line) program->m_unread.resize(program->m_searched = 0);
    if (polled++->revents != 0) {
      take_from(program->m_output, program->m_unread);
      if (!program->m_output) program->m_unread += '\n';
    }
    std::string& complaint = program->m_complaint;
    if (polled++->revents != 0) take_from(program->m_errors, complaint);
    complaint.erase(0, complaint.size() - std::min(complaint.size(), k_most_complaint));
  }
}

std::optional<std::string> Program::take_line() {
  const size_t end = m_unread.find('\n', m_searched);
  m_searched = end == std::string::npos ? m_unread.size() : 0;
  if (end == std::string::npos) return std::nullopt;
  std::string line = m_unread.substr(0, end);
  m_unread.erase(0, end + 1);
  return line;
}

std::string Program::complaint() const {
  constexpr std::ptrdiff_t k_most_lines = 3;
  const Strings lines = split(m_complaint, "\r\n");
  return join({lines.end() - std::min(std::ssize(lines), k_most_lines), lines.end()}, "; ");
}

void Program::ask_to_end() const {
  if (!m_status && !has_ended()) kill(m_pid, SIGTERM);
}

int Program::finish() {
  close_input();
  ask_to_end();
  const Deadline deadline = Clock::now() + k_time_to_end;
  for (int status = 0; !m_status;) {
    if (waitpid(m_pid, &status, WNOHANG) != 0) {
      m_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    } else if (Clock::now() > deadline) {
      kill(m_pid, SIGKILL);  // and not waited for, since it may be stuck in the kernel
      m_status = 128 + SIGKILL;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  return *m_status;
}

}  // namespace ibdoctor::sys
