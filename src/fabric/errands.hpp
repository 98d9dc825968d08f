#pragma once

#include <deque>
#include <functional>

#include "verbs/datagrams.hpp"

namespace ibdoctor::fabric {

struct Errand {
  verbs::Query query{};
  std::function<void(const verbs::Reply&)> take{};  // gets the answer, and may add errands
  std::function<bool()> is_needed{};                // asked just before it is sent
  std::function<void()> give_up{};
  int losses = 0;
};

// Sends queries as fast as the port allows, and repeats a lost one a few times.
class Errands {
 public:
  explicit Errands(verbs::DatagramPort& port) : m_port(port) {}

  void add(Errand errand) { m_queue.push_back(std::move(errand)); }
  void add_first(Errand errand) { m_queue.push_front(std::move(errand)); }
  // Until none is left. `note` is told of each answered query, with the losses before it.
  void run(const std::function<void(const Errand&)>& note = nullptr);

 private:
  void send_some();

  verbs::DatagramPort& m_port;
  std::deque<Errand> m_queue;
  std::map<size_t, Errand> m_under_way;
  std::vector<Errand> m_unanswered;
  size_t m_tickets = 0;
  bool m_has_seen_loss = false;
};

}  // namespace ibdoctor::fabric
