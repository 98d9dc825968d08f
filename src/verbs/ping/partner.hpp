#pragma once

#include <functional>

#include <fmt/format.h>

#include "model/ping.hpp"
#include "sys/socket.hpp"

namespace ibdoctor::verbs {

using sys::Clock;
using sys::Deadline;

// How long a step waits for the network.
inline constexpr std::chrono::seconds k_network_patience{5};

// Throws a Failure. `Partner::together` fills in its side and its stage.
[[noreturn]] void fail(std::string step, int error, std::string status = "");

// For calls that return 0, or else an errno or -1.
void require_success(int result, const char* call);

// Both ends of a ping run the same steps, and tell each other over TCP how each went. If the other end goes away or
// breaks the protocol, any call throws an Error.
class Partner {
 public:
  Partner(sys::Socket socket, Side side);
  Partner(const Partner&) = delete;
  ~Partner();

  Side side() const { return m_side; }
  bool leads() const { return m_side == Side::near; }
  const sys::Socket& socket() const { return m_socket; }

  // Does this end's part of a step, and gives the other end's result. If either part fails, both throw that Failure.
  std::string together(Stage stage, const std::function<std::string()>& part);

  // For a part that waits. It throws if the other end's part has failed, and tells whether that has ended.
  bool has_finished() const;

  // The far end waits longer, since it is the near end that knows what did not arrive.
  Deadline deadline() const { return Clock::now() + k_network_patience * (leads() ? 1 : 3); }

 private:
  struct Note {
    char kind;
    std::string text;
  };

  void send(const Note& note) const;
  Note receive() const;

  sys::Socket m_socket;
  Side m_side;
};

// Exactly `count` numbers, separated by blanks.
std::vector<std::uint64_t> numbers_in(std::string_view text, size_t count);

}  // namespace ibdoctor::verbs
