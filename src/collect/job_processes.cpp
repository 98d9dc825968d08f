#include "collect/job_processes.hpp"

#include <fmt/format.h>

#include "collect/processes.hpp"
#include "ports/obstacles.hpp"
#include "stacks/catalog.hpp"

namespace ibdoctor::collect {
namespace {

// The libraries that make a process part of a job, MPI's first.
Strings job_library_names() {
  Strings names;
  for (const stacks::Role role : {stacks::Role::mpi, stacks::Role::collectives}) {
    for (const stacks::StackType* type :
         filter(stacks::catalog(), [&](const auto* one) { return one->role == role; })) {
      for (const Names list : {type->recognition.libraries, type->recognition.linked_into}) {
        for (const std::string_view name : list) add_once(names, fmt::format("/{}", name));
      }
    }
  }
  return names;
}

// Empty for an address that is not this host's.
std::string interface_with(const Host& host, const std::string& text) {
  const std::string address = Address::parse(text).value_or(Address{}).text();
  const auto has_it = [&](const Interface& one) {
    return std::ranges::any_of(or_none(one.addresses),
                               [&](const std::string& own) { return cut(own, "/").first == address; });
  };
  const Interface* interface = first_where(or_none(host.interfaces), has_it);
  return interface != nullptr ? interface->name : "";
}

}  // namespace

std::string message_library(std::string_view maps) {
  static const Strings k_names = job_library_names();
  for (const std::string& name : k_names) {
    const size_t at = maps.find(name);
    if (at == std::string_view::npos) continue;
    const std::string_view line = cut(maps.substr(maps.rfind('\n', at) + 1), "\n").first;
    return std::string(line.substr(line.find('/')));
  }
  return "";
}

std::string scheduled_job(const Environment& environment) {
  for (const char* name : {"SLURM_JOB_ID", "LSB_JOBID", "PBS_JOBID"}) {
    if (environment.contains(name)) return environment.at(name);
  }
  return "";
}

std::set<std::string> open_files(sys::Tree& tree, int pid) {
  std::set<std::string> files;
  for (const std::string& path : tree.files_in(fmt::format("/proc/{}/fd", pid))) files.insert(tree.link_name(path));
  return files;
}

std::string file_name_of(const sys::TcpSocket& socket) {
  return fmt::format("socket:[{}]", socket.inode);
}

Ports opened_ports(const Host& host, const std::set<std::string>& files) {
  const auto is_open = [&](const DeviceNode& device) { return files.contains(device.name); };
  return filter(ports_of(host), [&](PortRef port) {
    return port.active() && std::ranges::any_of(ports::device_nodes_of(host, *port.adapter), is_open);
  });
}

bool may_link_ranks(const Host& host, const sys::TcpSocket& socket) {
  constexpr int k_first_free_port = 1024;
  return std::min(socket.local_port, socket.peer_port) >= k_first_free_port && socket.peer != socket.local &&
         !has(socket.peer, "127.0.0.") && interface_with(host, socket.peer).empty();
}

std::string interface_of(const Host& host, const sys::TcpSocket& socket) {
  const std::string interface = interface_with(host, socket.local);
  return interface.empty() ? socket.local : interface;
}

std::uint32_t packets_between(const sys::QueuePair& before, const sys::QueuePair& after) {
  constexpr std::uint32_t k_sequence_numbers = 1U << 24U;
  // The numbers get their random start only when the pair is connected.
  if (!before.is_ready || !after.is_ready) return 0;
  return (after.sent - before.sent) % k_sequence_numbers + (after.received - before.received) % k_sequence_numbers;
}

int process_of_thread(sys::Tree& tree, int thread) {
  return leading_number<int>(join(field_of(tree.value(fmt::format("/proc/{}/status", thread)), "Tgid:"))).value_or(0);
}

}  // namespace ibdoctor::collect
