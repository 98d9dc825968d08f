#pragma once

#include "model/process.hpp"
#include "sys/tree.hpp"

// A `folder` is a process's own under /proc.
namespace ibdoctor::collect {

// The words after "Name:" in a file such as /proc/PID/status.
Strings field_of(std::string_view text, std::string_view name);

Process read_process(sys::Tree& tree, const std::string& folder);
Environment read_environment(sys::Tree& tree, const std::string& folder);
std::vector<Process> read_ancestors(sys::Tree& tree, const std::string& folder);

// The running daemons that start jobs, containers or logins.
std::vector<Process> read_daemons(sys::Tree& tree);

// Whether any process has that name, or is a child of the daemon.
bool has_workers(sys::Tree tree, int daemon, std::string_view name);

}  // namespace ibdoctor::collect
