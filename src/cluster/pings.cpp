#include "cluster/pings.hpp"

#include "cluster/pairs.hpp"
#include "judge/ping.hpp"
#include "model/messages.hpp"
#include "sys/interrupt.hpp"
#include "util/error.hpp"
#include "util/parallel.hpp"

namespace ibdoctor::cluster {
namespace {

// Three schemes may each wait out several steps.
constexpr std::chrono::seconds k_time_for_trials{60};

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

PairResult try_pair(const Launcher& launcher, const Pair& pair, const Strings& options) try {
  Ping ping = ping_between(launcher, pair, options);
  if (!ping.lost.empty() && ping.trials.empty()) throw Error("no TCP connection to set the test up: {}", ping.lost);
  for (const Side side : k_sides) ping.nodes[side].host.name = pair[side];
  const Report report = judge::judge_ping(ping, ping.nodes.near.site.ignore);
  const bool has_error = contains(map_to(report.findings, &Finding::severity), Severity::error);
  const Speed* speed = first_where(ping.speeds, [](const Speed& one) { return one.over != "TCP"; });
  return {.hosts = pair,
          .state = speed != nullptr && !has_error ? PairState::works : PairState::fails,
          .speed = speed != nullptr ? std::optional(*speed) : std::nullopt,
          .findings = report.findings};
} catch (const Error& error) {
  return {.hosts = pair, .why = error.what()};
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

std::vector<PairResult> ping_nodes(const Launcher& launcher, const std::vector<assess::Profile>& nodes,
                                   Coverage coverage, const Strings& options, const Tell& tell) {
  std::map<std::string, Strings> networks;
  for (const assess::Profile& node : nodes) {
    if (!node.network.empty()) networks[node.network].push_back(node.host);
  }
  std::vector<PairResult> all;
  int number = 0;
  for (const auto& [network, hosts] : networks) {
    std::vector<PairResult> results;
    const auto play = [&](const std::vector<Round>& rounds) {
      for (const Round& round : rounds) {
        tell(fmt::format("ping: round {}, {}", ++number, counted(round.size(), "pair")));
        const auto attempt = [&](size_t index) { return try_pair(launcher, round[index], options); };
        for (PairResult& result : in_parallel(round.size(), launcher.fan_out(), attempt))
          results.emplace_back(std::move(result)).round = number;
      }
      mark_slow(results);
    };
    play(coverage == Coverage::all_pairs ? all_pairs(hosts) : few_rounds(hosts));
    play(repeat_rounds(results));
    append(all, results);
  }
  return all;
}

}  // namespace ibdoctor::cluster
