#include "verbs/ping/session.hpp"

#include "model/snapshot.hpp"
#include "ports/families.hpp"
#include "util/error.hpp"
#include "verbs/ping/measure.hpp"

namespace ibdoctor::verbs {
namespace {

constexpr std::string_view k_protocol = "ibdoctor ping 1";
constexpr size_t k_most_pairs = 256;

// A line of flags, then one for each end.
std::string text_of(const Agenda& agenda) {
  std::string text = agenda.sweep ? "sweep\n" : "plain\n";
  for (const PortPair& pair : agenda.pairs) {
    for (const LinkEnd& end : {pair.near, pair.far})
      text += fmt::format("{}\t{} {} {}\t{}\n", end.device, end.port, end.gid, end.pkey, end.address);
  }
  return text;
}

Agenda agenda_in(std::string_view text) {
  const Strings lines = split(text, "\n");
  if (lines.size() % 2 == 0 || lines.size() > 2 * k_most_pairs) throw Error("it sent a bad list of ports");
  const auto end_in = [](const std::string& line) {
    const auto [device, rest] = cut(line, "\t");
    const auto numbers =
        map_to(numbers_in(cut(rest, "\t").first, 3), [](auto number) { return static_cast<int>(number & 0xffffU); });
    return LinkEnd{std::string(device), numbers[0], numbers[1], numbers[2], std::string(cut(rest, "\t").second)};
  };
  Agenda agenda{.sweep = lines[0] == "sweep"};
  for (size_t line = 1; line < lines.size(); line += 2)
    agenda.pairs.push_back({end_in(lines[line]), end_in(lines[line + 1])});
  return agenda;
}

void swap_facts(Partner& partner, Ping& ping, const std::function<void(Node&)>& update) {
  Node& own = ping.nodes[partner.side()];
  const std::string other = partner.together(Stage::set_up, [&] {
    update(own);
    return to_snapshot(own);
  });
  ping.nodes[other_than(partner.side())] = from_snapshot(other, "its answer");
}

// Only rdma_cm can connect iWARP.
std::vector<Scheme> schemes_for(const Ping& ping, const PortPair& pair) {
  const auto port = find_port(ping.nodes.near.host, pair.near.name());
  if (port && ports::is_iwarp(*port->adapter)) return {Scheme::rdmacm};
  return {Scheme::oob, Scheme::udcm, Scheme::rdmacm};
}

// The first scheme that works is also measured.
void try_pair(Partner& partner, const PortPair& pair, bool sweep, Ping& ping) {
  constexpr std::array k_connect{connect_out_of_band, connect_by_datagrams, connect_by_rdma_cm};
  bool measured = false;
  for (const Scheme scheme : schemes_for(ping, pair)) {
    std::string own_secret = sys::random_token();
    const std::string other_secret = partner.together(Stage::set_up, [&] { return own_secret; });
    const Attempt attempt{partner, pair[partner.side()], sweep ? k_largest_sweep : k_write_size,
                          partner.leads() ? own_secret : other_secret.substr(0, own_secret.size())};
    Trial trial{pair, scheme};
    try {
      Connection connection = k_connect.at(static_cast<size_t>(scheme))(attempt);
      trial.mtu = connection.mtu;
      verify(partner, connection);
      if (!std::exchange(measured, true)) {
        ping.speeds.push_back(measure_rdma(partner, *connection.queues, sweep));
        ping.speeds.back().over = fmt::format("{} - {}", pair.near.name(), pair.far.name());
        ping.speeds.back().ports = {pair.near.name(), pair.far.name()};
        const auto rate = [&](Side side) {
          const auto port = find_port(ping.nodes[side].host, pair[side].name());
          return port ? (*port)->gbps : std::nullopt;
        };
        ping.speeds.back().link_gbps = std::min(rate(Side::near), rate(Side::far));
      }
    } catch (const Failure& failure) {
      trial.failure = failure;
    }
    ping.trials.push_back(trial);
  }
}

}  // namespace

void take_part(Partner& partner, const OwnEnd& own, Ping& ping) try {
  if (partner.together(Stage::set_up, [] { return std::string(k_protocol); }) != k_protocol)
    throw Error("it runs a version of ibdoctor whose ping differs from this one's");
  swap_facts(partner, ping, [&](Node& node) { node = own.gather(); });
  const std::string own_agenda = partner.leads() ? text_of(own.plan(ping.nodes)) : "";
  const std::string other_agenda = partner.together(Stage::set_up, [&] { return std::string(own_agenda); });
  const Agenda agenda = agenda_in(partner.leads() ? own_agenda : other_agenda);
  for (const PortPair& pair : agenda.pairs) try_pair(partner, pair, agenda.sweep, ping);
  ping.speeds.push_back(measure_tcp(partner));
  swap_facts(partner, ping, own.note_rises);
} catch (const Failure& failure) {
  throw Error("it reported '{}' out of turn", failure.text());
}

}  // namespace ibdoctor::verbs
