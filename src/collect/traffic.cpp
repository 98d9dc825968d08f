#include "collect/traffic.hpp"

#include <thread>

#include "collect/accounts.hpp"
#include "collect/collect.hpp"
#include "collect/job_members.hpp"
#include "collect/job_processes.hpp"
#include "collect/processes.hpp"
#include "stacks/variables.hpp"
#include "util/error.hpp"

namespace ibdoctor::collect {
namespace {

struct Connections {
  explicit Connections(sys::Tree& tree) {
    std::map<int, int> processes;
    for (sys::QueuePair& pair : pairs) {
      if (!processes.contains(pair.pid)) processes[pair.pid] = process_of_thread(tree, pair.pid);
      pair.pid = processes[pair.pid];
    }
  }

  std::optional<std::vector<sys::TcpSocket>> sockets = sys::tcp_sockets();
  std::vector<sys::QueuePair> pairs = sys::queue_pairs().value_or(std::vector<sys::QueuePair>{});
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

std::optional<Activity> describe_process(sys::Tree& tree, int pid, bool asked_for) {
  const std::string folder = fmt::format("/proc/{}", pid);
  const auto maps = tree.read(folder + "/maps");
  if (asked_for && !maps)
    throw Error("process {} {}", pid, tree.exists(folder) ? "is another user's" : "does not exist");
  const std::string library = message_library(maps.value_or(""));
  const Environment environment = library.empty() && !asked_for && !has(maps.value_or(""), "/libibverbs.so")
                                      ? Environment{}
                                      : read_environment(tree, folder);
  // A program with MPI linked in shows by its rank and by libibverbs.
  if (library.empty() && !asked_for && !stacks::is_mpi_rank(environment)) return std::nullopt;
  if (!asked_for && JobMembers::is_helper(tree, pid)) return std::nullopt;
  const std::string status = tree.value(folder + "/status");
  const std::string job = scheduled_job(environment);
  const auto uid = leading_number<unsigned>(join(field_of(status, "Uid:")));
  return Activity{.pid = pid,
                  .program = tree.value(folder + "/comm"),
                  .library = library,
                  .job = job.empty() ? "parent " + join(field_of(status, "PPid:")) : job,
                  .user = uid ? user_name(tree, *uid) : "",
                  .rank = stacks::rank_of(environment),
                  .is_on_one_node = stacks::is_on_one_node(environment)};
}

Counters tcp_traffic(const Host& host, const std::set<std::string>& files, const Connections& before,
                     const Connections& after) {
  std::map<std::uint64_t, std::uint64_t> earlier;
  for (const sys::TcpSocket& socket : *before.sockets) earlier[socket.inode] = socket.bytes;
  Counters bytes;
  for (const sys::TcpSocket& socket : *after.sockets) {
    if (files.contains(file_name_of(socket)) && may_link_ranks(host, socket))
      bytes[interface_of(host, socket)] += socket.bytes - std::min(socket.bytes, earlier[socket.inode]);
  }
  return bytes;
}

void add_rdma_traffic(const Connections& before, const Connections& after, Activity& process) {
  std::map<std::pair<std::string, std::uint32_t>, const sys::QueuePair*> earlier;
  for (const sys::QueuePair& pair : before.pairs) {
    if (pair.pid == process.pid) earlier[{pair.port, pair.number}] = &pair;
  }
  for (const sys::QueuePair& pair : after.pairs) {
    if (pair.pid != process.pid) continue;
    if (pair.connected) add_once(process.connected_ports, pair.port);
    const sys::QueuePair* old = earlier[{pair.port, pair.number}];
    const std::uint32_t packets = old == nullptr ? 0 : packets_between(*old, pair);
    if (packets > 0) process.rdma_packets[pair.port] += packets;
  }
}

}  // namespace

std::vector<Activity> job_processes(sys::Tree& tree, const std::vector<int>& pids) {
  const Strings names = pids.empty() ? filter(tree.list("/proc").value_or(Strings{}), is_digits) : Strings{};
  const auto number = [](const std::string& name) { return leading_number<int>(name).value_or(0); };
  std::vector<Activity> processes;
  for (const int pid : pids.empty() ? map_to(names, number) : pids) {
    if (const auto process = describe_process(tree, pid, !pids.empty())) processes.push_back(*process);
  }
  return processes;
}

Observation observe(Node node, std::vector<Activity> processes, std::chrono::duration<double> interval) {
  Observation seen{.processes = std::move(processes)};
  if (seen.processes.empty()) return seen;
  sys::Tree tree;
  note_rises(tree, node);
  const Connections before(tree);
  std::this_thread::sleep_for(interval);
  const Connections after(tree);
  note_rises(tree, node);
  seen.seconds = std::chrono::duration<double>(after.time - before.time).count();
  for (const PortRef port : ports_of(node.host)) seen.ports[port.name()] = growth_of(node.host, port);
  std::erase_if(seen.processes,
                [&](const Activity& process) { return !tree.exists(fmt::format("/proc/{}", process.pid)); });
  for (Activity& process : seen.processes) {
    const std::set<std::string> files = open_files(tree, process.pid);
    process.open_ports = port_names(opened_ports(node.host, files));
    // What a job on one node sends to other hosts is not its ranks' traffic.
    if (before.sockets && after.sockets && !files.empty())
      process.tcp_bytes = process.is_on_one_node ? Counters{} : tcp_traffic(node.host, files, before, after);
    add_rdma_traffic(before, after, process);
  }
  return seen;
}

}  // namespace ibdoctor::collect
