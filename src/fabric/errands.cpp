#include "fabric/errands.hpp"

#include <utility>

namespace ibdoctor::fabric {
namespace {

constexpr int k_tries = 3;
// Once an answer has come only on a later try, the fabric is known to lose datagrams, and silence proves less.
constexpr int k_tries_on_lossy_fabric = 10;

}  // namespace

void Errands::send_some() {
  while (!m_queue.empty() && m_port.has_room(m_queue.front().query.route.has_value())) {
    Errand errand = std::move(m_queue.front());
    m_queue.pop_front();
    if (errand.is_needed && !errand.is_needed()) continue;
    m_port.ask(errand.query, ++m_tickets, errand.losses);
    m_under_way.emplace(m_tickets, std::move(errand));
  }
}

void Errands::run(const std::function<void(const Errand&)>& note) {
  for (send_some(); !m_port.is_idle(); send_some()) {
    const verbs::Reply reply = m_port.await();
    Errand errand = std::move(m_under_way.extract(reply.ticket).mapped());
    if (reply.outcome == verbs::Reply::Outcome::answered) {
      if (errand.losses > 0 && !std::exchange(m_has_seen_loss, true)) {
        for (Errand& earlier : std::exchange(m_unanswered, {})) add(std::move(earlier));
      }
      if (note) note(errand);
      errand.take(reply);
    } else if (reply.outcome == verbs::Reply::Outcome::lost &&
               ++errand.losses < (m_has_seen_loss ? k_tries_on_lossy_fabric : k_tries)) {
      add(std::move(errand));
    } else {
      m_unanswered.push_back(std::move(errand));
    }
  }
  for (const Errand& errand : std::exchange(m_unanswered, {})) {
    if (errand.give_up) errand.give_up();
  }
}

}  // namespace ibdoctor::fabric
