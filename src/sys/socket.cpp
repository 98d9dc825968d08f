#include "sys/socket.hpp"

#include <netdb.h>
#include <netinet/tcp.h>

#include <array>
#include <cstring>
#include <deque>
#include <memory>
#include <numeric>
#include <random>

#include <fmt/ranges.h>

#include "util/error.hpp"
#include "util/text.hpp"

namespace ibdoctor::sys {
namespace {

constexpr int k_socket_kind = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr size_t k_most_strangers = 64;

int connect_to(const Descriptor& socket, const addrinfo& address, Deadline deadline) {
  if (!socket || (::connect(socket.get(), address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS))
    return errno;
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (wait_for(socket.get(), POLLOUT, deadline)) getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

// How many bytes a send or a receive has moved.
size_t moved(ssize_t result) {
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  if (result <= 0) throw Error("the connection was closed");
  return static_cast<size_t>(result);
}

void await_ready(int descriptor, short events, Deadline deadline) {
  if (!wait_for(descriptor, events, deadline) && Clock::now() >= deadline) throw Error("it stopped answering");
}

// Takes as long for a nearly right token as for a wrong one.
bool is_same_token(std::string_view given, std::string_view token) {
  return std::inner_product(token.begin(), token.end(), given.begin(), 0, std::bit_or(), std::bit_xor()) == 0;
}

}  // namespace

Socket::Socket(Descriptor connected) : m_descriptor(std::move(connected)) {
  const int on = 1;
  setsockopt(descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Socket Socket::connect(const std::string& host, int port, Deadline deadline) {
  addrinfo wanted{};
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found); error != 0)
    throw Error("its name gives no address: {}", gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  int error = 0;
  for (const addrinfo* address = found; address != nullptr; address = address->ai_next) {
    Descriptor socket(::socket(address->ai_family, k_socket_kind, 0));
    const auto now = Clock::now();
    error = connect_to(socket, *address, address->ai_next != nullptr ? now + (deadline - now) / 2 : deadline);
    if (error == 0) return Socket(std::move(socket));
  }
  throw Error("its TCP port {} cannot be reached: {}", port, std::strerror(error));
}

void Socket::send(std::string_view bytes, Deadline deadline) const {
  while (!bytes.empty()) {
    bytes.remove_prefix(moved(::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL)));
    if (!bytes.empty()) await_ready(descriptor(), POLLOUT, deadline);
  }
}

void Socket::receive(std::span<char> bytes, Deadline deadline) const {
  while (!bytes.empty()) {
    await_ready(descriptor(), POLLIN, deadline);
    bytes = bytes.subspan(moved(recv(descriptor(), bytes.data(), bytes.size(), 0)));
  }
}

void Socket::send_text(std::string_view text, Deadline deadline) const {
  send(fmt::format("{:08x}{}", text.size(), text), deadline);
}

std::string Socket::receive_text(size_t limit, Deadline deadline) const {
  std::string text(8, '\0');
  receive(text, deadline);
  const auto size = leading_number(text, 16);
  if (!size || *size > limit) throw Error("it sent something that is not this version's protocol");
  text.assign(*size, '\0');
  receive(text, deadline);
  return text;
}

std::optional<char> Socket::peek() const {
  char next = 0;
  return moved(recv(descriptor(), &next, 1, MSG_PEEK)) == 1 ? std::optional(next) : std::nullopt;
}

Listener::Listener() : m_descriptor(socket(AF_INET6, k_socket_kind, 0)) {
  const int off = 0;
  setsockopt(m_descriptor.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  if (!m_descriptor) m_descriptor = Descriptor(socket(AF_INET, k_socket_kind, 0));  // clusters often turn IPv6 off
  if (listen(m_descriptor.get(), SOMAXCONN) != 0) throw Error("cannot listen: {}", std::strerror(errno));
}

int Listener::port() const {
  sockaddr_in6 address{};  // the port lies at the same place for IPv4
  socklen_t size = sizeof address;
  getsockname(m_descriptor.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

Socket Listener::accept(std::string_view token, Deadline deadline) const {
  return accept(token, deadline, -1);
}

Socket Listener::accept(std::string_view token, Deadline deadline, int tether) const {
  struct Stranger {
    Descriptor socket;
    std::string said{};
  };
  std::deque<Stranger> strangers;
  while (Clock::now() < deadline) {
    std::vector<pollfd> watched{{tether, 0, 0}, {m_descriptor.get(), POLLIN, 0}};
    for (const Stranger& stranger : strangers) watched.push_back({stranger.socket.get(), POLLIN, 0});
    wait_for_any(watched, deadline);
    if (watched.front().revents != 0) break;
    for (Stranger& stranger : strangers) {
      std::string more(token.size() - stranger.said.size(), '\0');
      const ssize_t count = recv(stranger.socket.get(), more.data(), more.size(), 0);
      if (count < 0 && errno == EAGAIN) continue;
      if (count > 0) stranger.said.append(more, 0, static_cast<size_t>(count));
      const bool complete = stranger.said.size() == token.size();
      if (complete && is_same_token(stranger.said, token)) return Socket(std::move(stranger.socket));
      if (complete || count <= 0) stranger.socket = Descriptor();
    }
    std::erase_if(strangers, [](const Stranger& stranger) { return !stranger.socket; });
    if (Descriptor next(accept4(m_descriptor.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)); next)
      strangers.push_back({std::move(next)});
    if (strangers.size() > k_most_strangers) strangers.pop_front();
  }
  throw Error("nobody came with the ticket in time");
}

std::string random_token() {
  std::random_device kernel("/dev/urandom");  // getentropy needs glibc 2.25
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", kernel(), kernel(), kernel(), kernel());
}

}  // namespace ibdoctor::sys
