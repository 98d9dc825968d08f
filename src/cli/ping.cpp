#include "judge/ping.hpp"

#include <iostream>
#include <thread>

#include "cli/common.hpp"
#include "cluster/nodes.hpp"
#include "cluster/ping_agents.hpp"
#include "cluster/pings.hpp"
#include "model/messages.hpp"
#include "model/node_set.hpp"
#include "ports/pairing.hpp"
#include "report/json.hpp"
#include "sys/program.hpp"
#include "sys/remote.hpp"
#include "sys/ticket.hpp"
#include "util/error.hpp"
#include "verbs/library.hpp"
#include "verbs/ping/session.hpp"

namespace ibdoctor::cli {
namespace {

constexpr std::chrono::seconds k_time_to_start{40};
constexpr std::chrono::seconds k_time_to_connect{10};
constexpr std::chrono::minutes k_time_to_type{5};

// It is this process that opens the ports, so root does not stand in for a user.
Node own_node(const Options& options) {
  using enum collect::Group;
  return load_node(options, {.groups = {counters, providers, software, origins, probe}, .as_itself = true});
}

std::function<void(Node&)> noting_rises(const Options& options) {
  return [&](Node& node) {
    sys::Tree tree = tree_of(options);
    collect::note_rises(tree, node);
  };
}

void end_with_input() {
  std::thread([] {
    for (char ignored = 0; read(STDIN_FILENO, &ignored, 1) > 0;) {
    }
    _exit(k_could_not_run);
  }).detach();
}

sys::Socket await_near_end(const Options& options) {
  const sys::Listener listener;
  const sys::Ticket ticket{listener.port(), sys::random_token()};
  print(fmt::format("On the other node, within five minutes, run:\n  echo {} | ibdoctor ping --ticket {}\n",
                    ticket.text(), shell_word(sys::Tree().value("/proc/sys/kernel/hostname"))));
  if (options.tethered) end_with_input();
  return listener.accept(ticket.token, sys::Clock::now() + k_time_to_type);
}

void serve(sys::Socket near_end, const Options& options) {
  verbs::Partner partner(std::move(near_end), Side::far);
  Ping ping;
  try {
    take_part(partner, {[&] { return own_node(options); }, noting_rises(options)}, ping);
  } catch (const Error& error) {
    throw Error("lost the other node: {}", error.what());
  }
}

sys::Ticket ticket_from_input() {
  if (isatty(STDIN_FILENO) != 0) fmt::print(stderr, "Paste the ticket that 'ibdoctor ping --listen' printed.\n");
  for (std::string line; std::getline(std::cin, line);) {
    if (const auto ticket = sys::Ticket::in(line)) return *ticket;
  }
  throw Error("standard input holds no ticket; 'ibdoctor ping --listen' prints one");
}

// It is started first, so that it gets ready while this end does.
class FarEnd {
 public:
  FarEnd(const Options& options, const std::string& host)
      : m_launcher(!options.launcher.empty() ? options.launcher
                   : is_allocated(host)      ? "srun"
                                             : "ssh",
                   k_time_to_start, 1) {
    Strings arguments{"ping", "--listen", "--tethered"};
    if (!options.fabric.empty()) append(arguments, {"--fabric", options.fabric});
    m_program = m_launcher.start({host}, arguments);
  }

  sys::Ticket ticket(Ping& ping) {
    if (const auto ticket = cluster::await_ticket(*m_program, k_time_to_start)) return *ticket;
    const Silence silence = m_launcher.silence_of(*m_program, k_time_to_start);
    ping.far_end_absent = silence.lacks_ibdoctor;
    throw Error("{}", silence.why);
  }

 private:
  static bool is_allocated(const std::string& host) {
    return std::getenv("SLURM_JOB_NODELIST") != nullptr && contains(cluster::allocated_nodes(), host);
  }

  cluster::Launcher m_launcher;
  std::unique_ptr<sys::Program> m_program;
};

// The user named a port that is not there, which is no fault of the far end.
struct BadWish : std::runtime_error {
  using runtime_error::runtime_error;
};

// "A" means both ends, and "A,B" the near and the far one.
ports::PortWishes wishes_in(const Options& options) {
  ports::PortWishes wishes{.all = options.all, .every_rail = options.framed};
  if (!options.ports.empty()) wishes.port = {options.ports.front(), options.ports.back()};
  if (!options.gids.empty()) wishes.gid = {options.gids.front(), options.gids.back()};
  return wishes;
}

// The near end.
Ping lead(const std::string& host, const std::function<sys::Ticket(Ping&)>& ticket_of, const Options& options) {
  Ping ping{.nodes = {own_node(options), {.host = {.name = host}}}};
  const auto plan = [&](const BySide<Node>& nodes) {
    try {
      return verbs::Agenda{ports::pair_ports(nodes, wishes_in(options)), options.sweep};
    } catch (const Error& error) {
      throw BadWish(error.what());
    }
  };
  try {
    const sys::Ticket ticket = ticket_of(ping);
    verbs::Partner partner(sys::Socket::connect(host, ticket.port, sys::Clock::now() + k_time_to_connect), Side::near);
    partner.socket().send(ticket.token, partner.deadline());
    take_part(partner, {[&] { return ping.nodes.near; }, noting_rises(options), plan}, ping);
  } catch (const Error& error) {
    ping.lost = error.what();
  }
  return ping;
}

void be_agent(const Options& options) {
  sys::Tree tree = tree_of(options);
  const auto near = [&](const std::string& host, const sys::Ticket& ticket) {
    return lead(host, [&](Ping&) { return ticket; }, options);
  };
  cluster::obey_ping_orders(collect::host_name(tree),
                            {[&](sys::Socket near_end) { serve(std::move(near_end), options); }, near});
}

}  // namespace

int ping(const Options& options) {
  cluster::remove_if_copy();
  if (const std::string reason = verbs::reason_not_to_load(); !reason.empty())
    throw Error("cannot load libibverbs, since {}", reason);
  if (options.listen || options.agent) {
    options.agent ? be_agent(options) : serve(await_near_end(options), options);
    return 0;
  }
  if (options.operands.empty()) throw Error("ping needs a host, as in 'ibdoctor ping node07'");
  if (std::max(options.ports.size(), options.gids.size()) > 2) throw Error("--port and --gid take one value, or two");
  const std::string& target = options.operands.front();
  sys::require_host_name(target);
  const std::string host = target.substr(target.find('@') + 1);
  const auto given = options.ticket ? std::optional(ticket_from_input()) : std::nullopt;
  std::optional<FarEnd> far_end;
  if (!given) far_end.emplace(options, target);

  Ping ping = lead(host, [&](Ping& so_far) { return given ? *given : far_end->ticket(so_far); }, options);
  const Strings ignored = ignored_rules(options, ping.nodes.near.site);
  if (options.framed) {
    cluster::answer(ping.nodes.near.host.name, to_message(ping));
    return 0;
  }
  const Report report = judge::judge_ping(ping, ignored);
  print(options.format == "json" ? report::as_json(ping, report) : report::as_text(ping, report, colour_of_output()));
  return status_of(report);
}

}  // namespace ibdoctor::cli
