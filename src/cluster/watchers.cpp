#include "cluster/watchers.hpp"

#include "model/messages.hpp"
#include "util/error.hpp"

namespace ibdoctor::cluster {

bool Watchers::Watcher::is_done(bool needs_final) const {
  const auto is_final = [](const auto& entry) { return entry.second.is_final; };
  return program->has_ended() ||
         (uses.size() >= std::max<size_t>(hosts.size(), 1) && (!needs_final || std::ranges::all_of(uses, is_final)));
}

void Watchers::add_local(const std::function<void()>& work) {
  m_watchers.push_front({std::make_unique<sys::Program>(work)});
}

void Watchers::add(const Launcher& launcher, const Strings& hosts, const Strings& arguments) {
  const auto start = [&](const Strings& group) {
    m_watchers.push_back(
        {std::make_unique<sys::Program>(launcher.command(group, arguments), sys::Program::Apart{}), group});
  };
  if (hosts.empty()) return;
  if (launcher.most_hosts() > 1) return start(hosts);
  for (const std::string& host : hosts)
    m_watchers.size() <= launcher.fan_out() ? start({host}) : m_left_out.push_back(host);
}

void Watchers::listen(sys::Deadline deadline) {
  std::vector<sys::Program*> programs;
  for (const Watcher& watcher : m_watchers) programs.push_back(watcher.program.get());
  sys::Program::await_any(programs, deadline);
  for (Watcher& watcher : m_watchers) {
    while (const auto line = watcher.program->take_line()) {
      for (const Packed& packed : watcher.reader.take(*line)) try {
          const std::string text = packed.unpack();
          const auto [identity, body] = cut(text, "\n");
          auto message = from_message<WatchMessage>(body);
          if (message.use) watcher.uses[std::string(cut(identity, " ").first)] = std::move(*message.use);
          if (message.facts && !m_facts) m_facts = std::move(message.facts);
        } catch (const Error&) {
          continue;  // each message repeats all that the earlier ones said
        }
    }
  }
}

void Watchers::await_all(bool needs_final, sys::Deadline deadline) {
  const auto is_done = [&](const Watcher& watcher) { return watcher.is_done(needs_final); };
  while (!std::ranges::all_of(m_watchers, is_done) && sys::Clock::now() < deadline) listen(deadline);
}

void Watchers::await_start(sys::Deadline deadline) {
  await_all(false, deadline);
}

void Watchers::finish(sys::Deadline deadline) {
  for (const Watcher& watcher : m_watchers) {
    watcher.program->say("\n");
    watcher.program->close_input();
  }
  await_all(true, deadline);
  // A launcher that is killed while its tasks end would leave a cancelled step in Slurm's accounting.
  const auto has_ended = [](const Watcher& watcher) { return watcher.program->has_ended(); };
  deadline = std::min(deadline, sys::Clock::now() + std::chrono::seconds(2));
  while (!std::ranges::all_of(m_watchers, has_ended) && sys::Clock::now() < deadline) listen(deadline);
  for (const Watcher& watcher : m_watchers) {
    watcher.program->has_ended() ? void(watcher.program->finish()) : watcher.program->ask_to_end();
  }
}

const NodeUse* Watchers::local() const {
  const bool has_reported = !m_watchers.empty() && m_watchers.front().hosts.empty() && !m_watchers.front().uses.empty();
  return has_reported ? &m_watchers.front().uses.begin()->second : nullptr;
}

std::vector<NodeUse> Watchers::others() const {
  // A node may have been asked under two names.
  std::set<std::string> seen{local() != nullptr ? local()->host : ""};
  std::vector<NodeUse> nodes;
  for (const Watcher& watcher : m_watchers) {
    for (const auto& [name, use] : watcher.uses) {
      if (seen.insert(use.host).second) nodes.push_back(use);
    }
  }
  return nodes;
}

std::map<std::string, Strings> Watchers::silent() const {
  std::map<std::string, Strings> hosts_by_reason;
  if (!m_left_out.empty()) hosts_by_reason["--fanout limits the number of connections"] = m_left_out;
  for (const Watcher& watcher : m_watchers) {
    if (watcher.uses.size() >= std::max<size_t>(watcher.hosts.size(), 1)) continue;
    const std::string complaint = watcher.program->complaint();
    append(hosts_by_reason[complaint.empty() ? "no answer came" : complaint],
           watcher.hosts.empty() ? Strings{"localhost"} : filter(watcher.hosts, [&](const std::string& host) {
             return !watcher.uses.contains(host);
           }));
  }
  return hosts_by_reason;
}

}  // namespace ibdoctor::cluster
