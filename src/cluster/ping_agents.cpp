#include "cluster/ping_agents.hpp"

#include <list>

#include "model/messages.hpp"
#include "model/snapshot.hpp"
#include "sys/interrupt.hpp"
#include "util/error.hpp"
#include "util/parallel.hpp"

// An order is "far", "near HOST TICKET" or "end".
namespace ibdoctor::cluster {
namespace {

constexpr std::chrono::seconds k_time_to_reach{10};
constexpr std::chrono::minutes k_time_for_partner{2};
constexpr std::chrono::hours k_longest_idling{2};
constexpr size_t k_longest_order = 1024;

void carry_out_order(const Strings& order, const sys::Socket& master, const PingEnds& ends) {
  if (order.front() == "far") {
    const sys::Listener listener;
    const sys::Ticket ticket{listener.port(), sys::random_token()};
    master.send_text(ticket.text(), sys::Clock::now() + k_time_to_reach);
    return ends.far(listener.accept(ticket.token, sys::Clock::now() + k_time_for_partner));
  }
  if (const auto ticket = sys::Ticket::in(order.back()); ticket && order.size() == 3) {
    const std::string result = to_message(ends.near(order[1], *ticket));
    master.send_text(result, sys::Clock::now() + k_time_for_partner);
  }
}

}  // namespace

PingAgents::PingAgents(const Launcher& launcher, const Strings& hosts, const Strings& options,
                       std::chrono::minutes stay)
    : m_fan_out(launcher.fan_out()) {
  Strings arguments{"ping", "--agent", "--framed"};
  append(arguments, options);
  m_stay = start_everywhere(launcher.for_stay(stay), hosts, arguments);
  for (const auto& [host, answer] : m_stay.answers) {
    if (const auto ticket = sys::Ticket::in(text_of(answer))) m_tickets.emplace(host, *ticket);
  }
}

PingAgents::~PingAgents() {
  const Strings hosts = map_to(m_tickets, [](const auto& entry) { return entry.first; });
  const auto told =
      in_parallel(hosts.size(), m_fan_out, [&](size_t index) { return order(hosts[index], "end") ? 1 : 0; });
  // Left to end by themselves, they leave a completed job in Slurm's accounting.
  const sys::Deadline deadline = sys::Clock::now() + (contains(told, 0) ? std::chrono::seconds(0) : k_time_to_reach);
  for (const auto& program : m_stay.programs) {
    while (program->await(deadline)) {
    }
    program->ask_to_end();
  }
}

std::optional<sys::Socket> PingAgents::order(const std::string& host, const std::string& text) const try {
  const auto found = m_tickets.find(host);
  if (found == m_tickets.end() || sys::was_interrupted()) return std::nullopt;
  const sys::Deadline deadline = sys::Clock::now() + k_time_to_reach;
  sys::Socket agent = sys::Socket::connect(host, found->second.port, deadline);
  agent.send(found->second.token, deadline);
  agent.send_text(text, deadline);
  return agent;
} catch (const Error&) {
  return std::nullopt;
}

std::optional<Ping> PingAgents::ping(const Pair& pair, std::chrono::seconds patience) const {
  const auto far = m_tickets.contains(pair.near) ? order(pair.far, "far") : std::nullopt;
  if (!far) return std::nullopt;
  const std::string ticket = far->receive_text(k_longest_order, sys::Clock::now() + patience);
  const auto near = order(pair.near, fmt::format("near {} {}", pair.far, ticket));
  if (!near) return std::nullopt;
  return from_message<Ping>(near->receive_text(k_largest_snapshot, sys::Clock::now() + patience));
}

void obey_ping_orders(const std::string& own_host, const PingEnds& ends) {
  const sys::Listener listener;
  const sys::Ticket own{listener.port(), sys::random_token()};
  answer(own_host, own.text());
  // Each end runs in a process of its own, so that a driver that hangs or crashes costs only that ping.
  std::list<sys::Program> workers;
  for (;;) {
    const sys::Socket master = listener.accept(own.token, sys::Clock::now() + k_longest_idling, STDOUT_FILENO);
    const Strings order = split(master.receive_text(k_longest_order, sys::Clock::now() + k_time_to_reach));
    if (order.empty() || order.front() == "end") return;
    workers.clear();  // a node is in one pair at a time
    workers.emplace_back([&] { carry_out_order(order, master, ends); });
  }
}

}  // namespace ibdoctor::cluster
