#pragma once

#include <set>

#include "model/host.hpp"
#include "sys/netlink.hpp"
#include "sys/tree.hpp"

// What `ps` and `watch` both need to know of a job's process. A `folder` is its own under /proc.
namespace ibdoctor::collect {

// The path of the MPI or collective library among its mappings; empty if there is none.
std::string message_library(std::string_view maps);
// The scheduler's id; empty outside a job.
std::string scheduled_job(const Environment& environment);

// The last names of its open files, such as "uverbs0" and "socket:[1234]".
std::set<std::string> open_files(sys::Tree& tree, int pid);
std::string file_name_of(const sys::TcpSocket& socket);
// The active ports whose adapters are among the files.
Ports opened_ports(const Host& host, const std::set<std::string>& files);

// It leads to another host, and not to a service such as ssh, HTTPS or NFS.
bool may_link_ranks(const Host& host, const sys::TcpSocket& socket);
// Its local address, if that is no known interface's.
std::string interface_of(const Host& host, const sys::TcpSocket& socket);

// The least number of packets that a queue pair has moved between two listings.
std::uint32_t packets_between(const sys::QueuePair& before, const sys::QueuePair& after);
// The kernel names the thread that made a queue pair. This gives its process, or 0.
int process_of_thread(sys::Tree& tree, int thread);

}  // namespace ibdoctor::collect
