#include "cluster/pings.hpp"

#include "cluster/ping_agents.hpp"
#include "judge/ping.hpp"
#include "model/messages.hpp"
#include "sys/interrupt.hpp"
#include "util/error.hpp"
#include "util/parallel.hpp"

namespace ibdoctor::cluster {
namespace {

// On each of a dozen rails, three schemes may each wait out several steps.
constexpr std::chrono::seconds k_time_for_trials{300};

// Where this host cannot reach the nodes' agents, as behind a firewall, each end takes a launch of its own.
Ping ping_between(const Launcher& launcher, const Pair& pair, const Strings& options) {
  const auto start = [&](Side side, Strings arguments) {
    if (sys::was_interrupted()) throw Error("interrupted");
    append(arguments, options);
    return launcher.start({pair[side]}, arguments);
  };
  const auto far = start(Side::far, {"ping", "--listen", "--tethered"});
  const auto ticket = await_ticket(*far, launcher.patience());
  if (!ticket) throw Error("{}: {}", pair.far, launcher.silence_of(*far, launcher.patience()).why);
  const auto near = start(Side::near, {"ping", "--ticket", "--framed", pair.far});
  near->say(ticket->text() + "\n");
  FrameReader reader;
  std::vector<Packed> answers;
  const auto patience = launcher.patience() + k_time_for_trials;
  for (const sys::Deadline deadline = sys::Clock::now() + patience; near->await(deadline);) {
    while (const auto line = near->take_line()) append(answers, reader.take(*line));
  }
  if (answers.empty()) throw Error("{}: {}", pair.near, launcher.silence_of(*near, patience).why);
  // Left to end by itself, the far end's job leaves its node free for the next round.
  for (const sys::Deadline deadline = sys::Clock::now() + std::chrono::seconds(5); far->await(deadline);) {
  }
  return from_message<Ping>(text_of(answers.front()));
}

Ping try_pair(const Launcher& launcher, const PingAgents& agents, const Pair& pair, const Strings& options) {
  Ping ping;
  try {
    auto measured = agents.ping(pair, launcher.patience() + k_time_for_trials);
    ping = measured ? std::move(*measured) : ping_between(launcher.with_input(), pair, options);
    if (!ping.lost.empty() && ping.trials.empty()) ping.lost = "no TCP connection to set the test up: " + ping.lost;
  } catch (const Error& error) {
    ping.lost = error.what();
  }
  for (const Side side : k_sides) ping.nodes[side].host.name = pair[side];
  return ping;
}

// For the time limit of Slurm's job: half a minute for each wave of pairs, and for the rounds that may be added.
std::chrono::minutes expected_stay(size_t hosts, Coverage coverage, size_t fan_out) {
  const size_t rounds = (coverage == Coverage::all_pairs ? hosts : 3) + 8;
  return std::chrono::minutes(1 + rounds * (hosts / 2 / fan_out + 1) / 2);
}

}  // namespace

std::optional<sys::Ticket> await_ticket(sys::Program& far_end, std::chrono::seconds patience) {
  for (const sys::Deadline deadline = sys::Clock::now() + patience; far_end.await(deadline);) {
    while (const auto line = far_end.take_line()) {
      if (auto ticket = sys::Ticket::in(*line)) return ticket;
    }
  }
  return std::nullopt;
}

Pinged ping_nodes(const Launcher& launcher, const std::vector<assess::Profile>& nodes, Coverage coverage,
                  const Strings& options, const Tell& tell) {
  std::map<std::string, Strings> networks;
  for (const assess::Profile& node : nodes) {
    if (!node.network.empty()) networks[node.network].push_back(node.host);
  }
  std::erase_if(networks, [](const auto& network) { return network.second.size() < 2; });
  Strings everyone;
  for (const auto& [network, hosts] : networks) append(everyone, hosts);
  Pinged all;
  if (everyone.empty()) return all;
  const PingAgents agents(launcher, everyone, options, expected_stay(everyone.size(), coverage, launcher.fan_out()));
  int number = 0;
  for (const auto& [network, hosts] : networks) {
    std::vector<PairResult> results;
    const auto play = [&](const std::vector<Round>& rounds) {
      for (const Round& round : rounds) {
        tell(fmt::format("ping: round {}, {}", ++number, counted(round.size(), "pair")));
        const auto attempt = [&](size_t index) {
          const Ping ping = try_pair(launcher, agents, round[index], options);
          return std::pair(judge::judge_pair(ping, number), saved_form(ping, number));
        };
        for (auto& [result, measured] : in_parallel(round.size(), launcher.fan_out(), attempt)) {
          results.push_back(std::move(result));
          all.measured.push_back(std::move(measured));
        }
      }
      mark_slow(results);
    };
    play(coverage == Coverage::all_pairs ? all_pairs(hosts) : few_rounds(hosts));
    play(repeat_rounds(results));
    append(all.results, results);
  }
  return all;
}

}  // namespace ibdoctor::cluster
