#pragma once

#include "cluster/gather.hpp"
#include "cluster/pairs.hpp"
#include "sys/socket.hpp"
#include "sys/ticket.hpp"

// One copy of this program on each node takes part in all rounds of `cluster --ping`. It obeys only a connection that
// shows its token, which has travelled over the launcher's streams. Its partners get a ticket for one ping.
namespace ibdoctor::cluster {

class PingAgents {
 public:
  PingAgents(const Launcher& launcher, const Strings& hosts, const Strings& options, std::chrono::minutes stay);
  PingAgents(const PingAgents&) = delete;
  ~PingAgents();

  // Nothing if either agent has not started, or cannot be reached from here. Throws an Error if the ping breaks off.
  std::optional<Ping> ping(const Pair& pair, std::chrono::seconds patience) const;

 private:
  std::optional<sys::Socket> order(const std::string& host, const std::string& text) const;

  Stay m_stay;
  std::map<std::string, sys::Ticket> m_tickets;
  size_t m_fan_out;
};

struct PingEnds {
  std::function<void(sys::Socket)> far;
  std::function<Ping(const std::string& host, const sys::Ticket&)> near;
};

// The agent itself. It ends when it is told to, or when its output is closed.
void obey_ping_orders(const std::string& own_host, const PingEnds& ends);

}  // namespace ibdoctor::cluster
