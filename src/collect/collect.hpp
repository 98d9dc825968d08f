#pragma once

#include <chrono>
#include <set>

#include "model/node.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The subject, the adapters and their device nodes are always gathered. These cost more, and are chosen.
enum class Group {
  counters,
  providers,
  software,     // modules, udev rules, the distribution
  origins,      // where the subject's limits come from
  stacks,       // the program's MPI library, and the configuration files
  usual_stack,  // that of the mpirun on PATH, if no program has one
  gpus,         // all of them and the job's own, even for a brief request
  packages,
  starters,  // what `fix` needs; with `origins` and `software`
  probe,     // really use the ports, on a live host
};

struct Request {
  std::set<Group> groups{Group::counters, Group::providers,   Group::software, Group::origins,
                         Group::stacks,   Group::usual_stack, Group::probe};
  std::optional<int> pid{};                  // another process, instead of this one
  std::string user{};                        // a job of that user, instead of this process
  bool as_itself = false;                    // root does not stand in for a user
  bool is_brief = false;                     // of the adapters, only what choosing among them needs
  std::chrono::duration<double> interval{};  // for which to watch the counters
  Strings launch_line{};
  std::vector<Stack> assumed_stacks{};  // instead of those that are found
  std::string fabric{};                 // instead of the site file's
  std::string site_file{};              // instead of the tree's own
};

Node gather(sys::Tree& tree, const Request& request);

std::string host_name(sys::Tree& tree);
// From the file that the user named, or else from the tree's own.
Site site_of(sys::Tree& tree, const std::string& named_file, const std::string& host);

// Reads the ports' counters again, and records by how much each has risen.
void note_rises(sys::Tree& tree, Node& node);

}  // namespace ibdoctor::collect
