#pragma once

#include <chrono>

#include "model/traffic.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The given processes, or else all processes of jobs that we may look into. Throws an Error for a given process that
// does not exist or is closed to us.
std::vector<Activity> job_processes(sys::Tree& tree, const std::vector<int>& pids);

// Watches the processes and the ports of the live host. The node must have its counters.
Observation observe(Node node, std::vector<Activity> processes, std::chrono::duration<double> interval);

}  // namespace ibdoctor::collect
