#pragma once

#include <optional>

#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace ibdoctor::sys {

// A TCP connection. Each call throws an Error if the peer is gone or the deadline passes.
class Socket {
 public:
  explicit Socket(Descriptor connected);
  static Socket connect(const std::string& host, int port, Deadline deadline);

  int descriptor() const { return m_descriptor.get(); }
  void send(std::string_view bytes, Deadline deadline) const;
  void receive(std::span<char> bytes, Deadline deadline) const;

  // A text with its length before it.
  void send_text(std::string_view text, Deadline deadline) const;
  std::string receive_text(size_t limit, Deadline deadline) const;

  // The next byte, if one has come, which stays to be received.
  std::optional<char> peek() const;

 private:
  Descriptor m_descriptor;
};

// Listens on a free port of all addresses.
class Listener {
 public:
  Listener();

  int port() const;

  // The first peer whose first bytes are the token. Others are dropped, and cannot hold it up.
  Socket accept(std::string_view token, Deadline deadline) const;
  // The same, but it also gives up once `tether` is closed at its other end.
  Socket accept(std::string_view token, Deadline deadline, int tether) const;

 private:
  Descriptor m_descriptor;
};

// In hexadecimal digits, from the kernel's generator.
std::string random_token();

}  // namespace ibdoctor::sys
