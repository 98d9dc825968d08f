#include "sys/foreground.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "sys/file.hpp"
#include "sys/launch.hpp"
#include "util/error.hpp"

namespace ibdoctor::sys {
namespace {

constexpr std::array k_passed_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGURG};

std::atomic<pid_t>& foreground_pid() {
  static std::atomic<pid_t> pid{0};
  return pid;
}

std::atomic<int>& witness_socket() {
  static std::atomic<int> socket{-1};
  return socket;
}

// Tells, for each signal that it is asked about, whether it has got that one too. All signals are blocked in it.
[[noreturn]] void be_witness(int socket) {
  constexpr timespec k_time_for_sender{0, 100'000'000};
  // Whoever signals ibdoctor by its name does not mean the whole group.
  prctl(PR_SET_NAME, "signal-witness");
  std::memset(program_invocation_name, ' ', std::strlen(program_invocation_name));
  dup2(socket, STDIN_FILENO);
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) close(descriptor);
  for (char number = 0; read(STDIN_FILENO, &number, 1) == 1;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, number);
    const char has_come = sigtimedwait(&asked, nullptr, &k_time_for_sender) > 0 ? 1 : 0;
    send(STDIN_FILENO, &has_come, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

void start_witness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  if (fork() == 0) {
    close(ends[0]);
    be_witness(ends[1]);
  }
  close(ends[1]);
  witness_socket() = ends[0];
}

bool has_reached_group(int number) {
  constexpr int k_patience_ms = 2000;
  auto message = static_cast<char>(number);
  pollfd answer{witness_socket(), POLLIN, 0};
  return send(answer.fd, &message, 1, MSG_NOSIGNAL) == 1 && poll(&answer, 1, k_patience_ms) == 1 &&
         read(answer.fd, &message, 1) == 1 && message == 1;
}

// Terminals, shells and schedulers signal the whole process group, and a second Ctrl-C would make srun and mpirun give
// up at once. A signal does not say whom else it went to, so a second process of ours in the group is asked.
void pass_on(int number, siginfo_t* sender, void* /*context*/) {
  const int saved = errno;
  const pid_t child = foreground_pid();
  if (child > 0 && number != SIGCHLD) {
    const bool is_from_terminal = sender->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    const bool has_it = (has_reached_group(number) && getpgid(child) == getpgrp()) || is_from_terminal;
    if (!has_it && sender->si_pid != child) kill(child, number);
  }
  errno = saved;
}

}  // namespace

Foreground::Foreground(const Strings& command, const std::string& variable, const std::string& value) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  struct sigaction action{};
  action.sa_sigaction = pass_on;
  action.sa_mask = all;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  // Its end must interrupt our waiting, and leave its status even if our parent has ignored SIGCHLD.
  struct sigaction on_child{};
  sigaction(SIGCHLD, &action, &on_child);
  const pid_t pid = fork();
  if (pid == 0) {
    sigaction(SIGCHLD, &on_child, nullptr);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    setenv(variable.c_str(), value.c_str(), 1);
    const int error = become(command);
    write_all(STDERR_FILENO,
              fmt::format("ibdoctor: cannot run {}: {}\n", printable(command.front()), std::strerror(error)));
    _exit(error == ENOENT ? k_not_found : k_not_found - 1);
  }
  const int error = errno;
  foreground_pid() = pid;
  if (pid > 0) start_witness();
  for (const int number : k_passed_signals) sigaction(number, &action, nullptr);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaction(number, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (pid < 0) throw Error("cannot start a process: {}", std::strerror(error));
  // Whoever writes to its input must notice when it closes that.
  const Descriptor null(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(null.get(), STDIN_FILENO);
}

void Foreground::reap(int options) {
  int status = 0;
  if (m_wait_status || TEMP_FAILURE_RETRY(waitpid(foreground_pid(), &status, options)) <= 0) return;
  foreground_pid() = 0;
  m_wait_status = status;
}

bool Foreground::has_ended() {
  reap(WNOHANG);
  return m_wait_status.has_value();
}

void Foreground::wait() {
  reap(0);
}

int Foreground::status() const {
  const int status = m_wait_status.value_or(0);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void Foreground::end_alike() const {
  if (const int ending = m_wait_status.value_or(0); WIFSIGNALED(ending)) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(WTERMSIG(ending), SIG_DFL);
    raise(WTERMSIG(ending));
  }
  _exit(status());
}

}  // namespace ibdoctor::sys
