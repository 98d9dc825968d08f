#include "rules/ping.hpp"

#include <iostream>
#include <thread>

#include "cli/common.hpp"
#include "model/node_set.hpp"
#include "report/json.hpp"
#include "stacks/pairing.hpp"
#include "sys/program.hpp"
#include "sys/remote.hpp"
#include "sys/ticket.hpp"
#include "util/error.hpp"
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

void note_own_rises(Node& node) {
  sys::Tree tree;
  collect::note_rises(tree, node);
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

int serve(const Options& options) {
  verbs::Partner partner(await_near_end(options), Side::far);
  Ping ping;
  try {
    take_part(partner, {[&] { return own_node(options); }, note_own_rises}, ping);
  } catch (const Error& error) {
    throw Error("lost the other node: {}", error.what());
  }
  return 0;
}

sys::Ticket ticket_from_input() {
  if (isatty(STDIN_FILENO) != 0) fmt::print(stderr, "Paste the ticket that 'ibdoctor ping --listen' printed.\n");
  for (std::string line; std::getline(std::cin, line);) {
    if (const auto ticket = sys::Ticket::in(line)) return *ticket;
  }
  throw Error("standard input holds no ticket; 'ibdoctor ping --listen' prints one");
}

sys::Ticket ticket_from(sys::Program& far_end, Ping& ping) {
  const sys::Deadline deadline = sys::Clock::now() + k_time_to_start;
  while (far_end.await(deadline)) {
    while (const auto line = far_end.take_line()) {
      if (const auto ticket = sys::Ticket::in(*line)) return *ticket;
    }
  }
  if (!far_end.has_ended())
    throw Error("it did not start within {} s. {}", k_time_to_start.count(), far_end.complaint());
  ping.far_end_absent = far_end.finish() == sys::Program::k_not_found && has(far_end.complaint(), "exec: ibdoctor");
  throw Error("{}", far_end.complaint().empty() ? "it ended without a word" : far_end.complaint());
}

Strings far_command(const Options& options, const std::string& host) {
  const char* allocation = std::getenv("SLURM_JOB_NODELIST");
  const bool is_allocated = allocation != nullptr && contains(expand_hosts(allocation), host);
  Strings arguments{"ping", "--listen", "--tethered"};
  if (!options.fabric.empty()) append(arguments, {"--fabric", options.fabric});
  return sys::on_host(options.launcher.empty() ? is_allocated ? "srun" : "ssh" : options.launcher, host,
                      sys::own_command(arguments));
}

// "A" means both ends, and "A,B" the near and the far one.
stacks::PortWishes wishes_in(const Options& options) {
  stacks::PortWishes wishes{.all = options.all};
  if (!options.ports.empty()) wishes.port = {options.ports.front(), options.ports.back()};
  if (!options.gids.empty()) wishes.gid = {options.gids.front(), options.gids.back()};
  return wishes;
}

}  // namespace

int ping(const Options& options) {
  if (options.listen) return serve(options);
  if (options.operands.empty()) throw Error("ping needs a host, as in 'ibdoctor ping node07'");
  if (std::max(options.ports.size(), options.gids.size()) > 2) throw Error("--port and --gid take one value, or two");
  const std::string& target = options.operands.front();
  sys::require_host_name(target);
  const std::string host = target.substr(target.find('@') + 1);
  const auto given = options.ticket ? std::optional(ticket_from_input()) : std::nullopt;
  std::optional<sys::Program> far_end;
  if (!given) far_end.emplace(far_command(options, target));

  Ping ping{.nodes = {own_node(options), {.host = host}}};
  const Strings ignored = ignored_rules(options, ping.nodes.near.site);
  bool is_planning = false;
  const auto plan = [&](const BySide<Node>& nodes) {
    is_planning = true;
    verbs::Agenda agenda{stacks::pair_ports(nodes, wishes_in(options)), options.sweep};
    is_planning = false;
    return agenda;
  };
  try {
    const sys::Ticket ticket = given ? *given : ticket_from(*far_end, ping);
    verbs::Partner partner(sys::Socket::connect(host, ticket.port, sys::Clock::now() + k_time_to_connect), Side::near);
    partner.socket().send(ticket.token, partner.deadline());
    take_part(partner, {[&] { return ping.nodes.near; }, note_own_rises, plan}, ping);
  } catch (const Error& error) {
    if (is_planning) throw;  // the user named a port that is not there
    ping.lost = error.what();
  }
  const Report report = rules::judge_ping(ping, ignored);
  print(options.format == "json" ? report::as_json(ping, report) : report::as_text(ping, report, colour_of_output()));
  return status_of(report);
}

}  // namespace ibdoctor::cli
