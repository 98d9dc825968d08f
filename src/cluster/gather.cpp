#include "cluster/gather.hpp"

#include <mutex>
#include <set>

#include "model/node_set.hpp"
#include "sys/interrupt.hpp"
#include "sys/launch.hpp"
#include "sys/tree.hpp"
#include "util/error.hpp"
#include "util/parallel.hpp"

namespace ibdoctor::cluster {
namespace {

constexpr size_t k_groups_of_a_retry = 32;
constexpr std::chrono::seconds k_time_to_wind_up{5};

struct Identity {
  std::string scheduler_name;
  std::string host_name;
  std::string boot;
};

Identity identity_in(const Packed& answer) try {
  Strings words = split(cut(answer.unpack(), "\n").first);
  words.resize(3);
  return {words[0], words[1], words[2]};
} catch (const Error&) {
  return {};
}

// Gives each answer of one launch to its node, or to none if there is any doubt.
class Roll {
 public:
  Roll(const Launcher& launcher, const Strings& hosts) : m_launcher(launcher), m_hosts(hosts) {
    for (const std::string& host : hosts) {
      const auto [entry, is_new] = m_names.emplace(short_host(host), host);
      if (!is_new) entry->second.clear();
    }
    for (const std::string& host : hosts) m_names[host] = host;
  }

  // Whether it is the first of a node.
  bool take(Packed answer) {
    const Identity identity = identity_in(answer);
    const std::string host = host_of(answer, identity);
    if (host.empty()) return false;
    const auto [boot, is_first] = m_boots.emplace(host, identity.boot);
    if (is_first) answers[host] = std::move(answer);
    if (boot->second != identity.boot) answers.erase(host);  // two machines go by one name
    return is_first;
  }

  std::map<std::string, Packed> answers;

 private:
  std::string host_of(const Packed& answer, const Identity& identity) const {
    if (m_hosts.empty()) return identity.host_name;
    if (m_hosts.size() == 1 && m_launcher.takes_hosts()) return m_hosts.front();
    const std::string claim = m_launcher.labels_by_host()     ? std::string(cut(answer.label, ": ").first)
                              : m_launcher.uses_slurm_names() ? identity.scheduler_name
                                                              : identity.host_name;
    const auto found = m_names.find(claim);
    return found == m_names.end() ? "" : found->second;
  }

  const Launcher& m_launcher;
  const Strings& m_hosts;
  std::map<std::string, std::string> m_names;
  std::map<std::string, std::string> m_boots;
};

struct Launched {
  std::map<std::string, Packed> answers;
  Silence silence;  // of the others
  bool hung = false;
  Strings at_fault{};  // where srun had its job, but could start no task
};

Launched launch(const Launcher& launcher, const Strings& hosts, const Strings& arguments, std::chrono::seconds patience,
                const std::function<void()>& count_answer) {
  if (sys::was_interrupted()) return {{}, {"", NodeState::not_checked, "interrupted before it answered"}};
  const auto program = launcher.start(hosts, arguments);
  program->close_input();
  FrameReader reader;
  Roll roll(launcher, hosts);
  for (sys::Deadline deadline = sys::Clock::now() + patience; program->await(deadline);) {
    while (const auto line = program->take_line()) {
      for (Packed& answer : reader.take(*line)) {
        if (!roll.take(std::move(answer))) continue;
        count_answer();
        deadline = sys::Clock::now() + (roll.answers.size() == hosts.size() ? k_time_to_wind_up : patience);
      }
    }
  }
  const bool hung = !program->has_ended();
  const Strings at_fault = filter(hosts, [&](const std::string& host) {
    return launcher.uses_slurm_names() && !roll.answers.contains(host) &&
           ((hung && !roll.answers.empty()) || program->complained_of("failed on node " + host + ":"));
  });
  return {std::move(roll.answers), launcher.silence_of(*program, patience), hung, at_fault};
}

// No group spans Slurm's partitions, since no job can.
std::vector<Strings> groups_of(const Launcher& launcher, const Strings& hosts, size_t size) {
  std::map<std::string, size_t> open;
  std::vector<Strings> groups;
  for (const std::string& host : hosts) {
    const auto [entry, is_new] = open.emplace(launcher.partition_of(host), groups.size());
    if (is_new || groups[entry->second].size() >= size) entry->second = groups.size(), groups.emplace_back();
    groups[entry->second].push_back(host);
  }
  return groups;
}

class Gathering {
 public:
  Gathering(Launcher& launcher, const Strings& hosts, const Strings& arguments, const Tell& tell)
      : m_launcher(launcher), m_hosts(hosts), m_arguments(arguments), m_tell(tell) {}

  Gathered run() {
    auto groups = m_hosts.empty() ? std::vector<Strings>(1) : groups_of(m_launcher, m_hosts, m_launcher.most_hosts());
    for (bool is_first = true; !groups.empty(); is_first = false) groups = round(groups, is_first);
    for (const auto& [host, silence] : m_silences) {
      if (!m_gathered.answers.contains(host)) m_gathered.silences.emplace_back(silence).host = host;
    }
    if (m_hosts.empty() && m_gathered.answers.empty()) throw Error("no node answered: {}", m_last_complaint);
    return std::move(m_gathered);
  }

 private:
  // Gives the groups to try next.
  std::vector<Strings> round(const std::vector<Strings>& groups, bool is_first) {
    show(0);
    auto outcomes = in_parallel(groups.size(), m_launcher.fan_out(), [&](size_t index) {
      const bool has_one_try = is_first && (groups[index].size() == 1 || !m_launcher.takes_hosts());
      const auto patience = has_one_try ? m_launcher.patience() : (m_launcher.patience() + std::chrono::seconds(1)) / 2;
      return launch(m_launcher, groups[index], m_arguments, patience, [&] { show(1); });
    });
    const bool copies_now =
        std::ranges::any_of(outcomes, [](const Launched& one) { return one.silence.lacks_ibdoctor; }) &&
        m_launcher.begin_copying();
    const bool is_hopeless =
        m_answered == 0 && !is_first && groups.size() > 1 && std::ranges::all_of(outcomes, [&](const Launched& one) {
          return !one.hung && one.silence.why == outcomes.front().silence.why;
        });
    std::vector<Strings> next;
    for (size_t index = 0; index < groups.size(); ++index) {
      const Strings silent = note(groups[index], outcomes[index]);
      const bool may_copy = copies_now && outcomes[index].silence.lacks_ibdoctor;
      const bool may_split = groups[index].size() > 1 && m_launcher.takes_hosts() && !is_hopeless;
      if (sys::was_interrupted() || !(may_copy || may_split)) continue;
      append(next,
             groups_of(m_launcher, silent, may_copy ? silent.size() : (silent.size() - 1) / k_groups_of_a_retry + 1));
    }
    return next;
  }

  Strings note(const Strings& group, Launched& outcome) {
    const Strings silent = filter(group, [&](const std::string& host) { return !outcome.answers.contains(host); });
    m_last_complaint = outcome.silence.why;
    for (const std::string& host : silent) {
      // Slurm refuses a node on which our own first job still hangs.
      if (!m_at_fault.contains(host) || outcome.silence.state == NodeState::unreachable)
        m_silences[host] = outcome.silence;
    }
    m_at_fault.insert(outcome.at_fault.begin(), outcome.at_fault.end());
    m_gathered.answers.merge(outcome.answers);
    return silent;
  }

  void show(size_t more) {
    const std::scoped_lock lock(m_mutex);
    m_tell(
        fmt::format("{}: {} of {} answered", m_launcher.name(), m_answered += more, counted(m_hosts.size(), "node")));
  }

  Launcher& m_launcher;
  const Strings& m_hosts;
  const Strings& m_arguments;
  const Tell& m_tell;
  std::mutex m_mutex;
  size_t m_answered = 0;
  Gathered m_gathered;
  std::map<std::string, Silence> m_silences;
  std::set<std::string> m_at_fault;
  std::string m_last_complaint;
};

}  // namespace

void answer(const std::string& host, std::string_view text) {
  const char* slurm_name = std::getenv("SLURMD_NODENAME");
  const std::string message = fmt::format("{} {} {}\n{}", slurm_name != nullptr ? slurm_name : host, host,
                                          sys::Tree().value("/proc/sys/kernel/random/boot_id"), text);
  // Each in a write of its own, which a pipe that several nodes share keeps whole.
  for (const std::string& frame : frames_of(message)) sys::write_named_file("-", frame);
}

std::string text_of(const Packed& answer) {
  return std::string(cut(answer.unpack(), "\n").second);
}

Gathered gather(Launcher& launcher, const Strings& hosts, const Strings& arguments, const Tell& tell) {
  return Gathering(launcher, hosts, arguments, tell).run();
}

Stay start_everywhere(const Launcher& launcher, const Strings& hosts, const Strings& arguments) {
  sys::allow_many_files();
  const std::vector<Strings> groups = groups_of(launcher, hosts, launcher.most_hosts());
  Stay stay;
  std::vector<sys::Program*> programs;
  std::vector<Roll> rolls;
  std::vector<FrameReader> readers(groups.size());
  std::vector<size_t> heard(groups.size());  // also from nodes that go by another name
  // Not in threads, since a program ends with the thread that started it.
  for (const Strings& group : groups) {
    programs.emplace_back(stay.programs.emplace_back(launcher.start(group, arguments)).get())->close_input();
    rolls.emplace_back(launcher, group);
  }
  for (sys::Deadline deadline = sys::Clock::now() + launcher.patience();
       sys::Clock::now() < deadline && !sys::was_interrupted();) {
    sys::Program::await_any(programs, deadline);
    bool is_done = true;
    for (size_t index = 0; index < groups.size(); ++index) {
      while (const auto line = programs[index]->take_line()) {
        for (Packed& answer : readers[index].take(*line)) {
          ++heard[index];
          if (rolls[index].take(std::move(answer))) deadline = sys::Clock::now() + launcher.patience();
        }
      }
      is_done = is_done && (programs[index]->has_ended() || heard[index] >= groups[index].size());
    }
    if (is_done) break;
  }
  for (Roll& roll : rolls) stay.answers.merge(roll.answers);
  return stay;
}

Strings remarks_on(const std::vector<Silence>& silences) {
  std::map<std::string, Strings> hosts_by_reason;
  for (const Silence& silence : silences) hosts_by_reason[silence.why].push_back(silence.host);
  return map_to(hosts_by_reason, [](const auto& entry) {
    return fmt::format("Nothing is known of {}: {}.", fold_hosts(entry.second), entry.first);
  });
}

}  // namespace ibdoctor::cluster
