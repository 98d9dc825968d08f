#include "collect/collect.hpp"

#include <cstring>

#include "collect/adapters.hpp"
#include "collect/device_nodes.hpp"
#include "collect/interfaces.hpp"
#include "collect/limits.hpp"
#include "collect/modules.hpp"
#include "collect/processes.hpp"
#include "collect/subject.hpp"
#include "collect/system.hpp"
#include "collect/verbs_library.hpp"
#include "model/node_set.hpp"

namespace ibdoctor::collect {
namespace {

std::string host_name(sys::Tree& tree) {
  for (const char* path : {"/proc/sys/kernel/hostname", "/etc/hostname", "/hostname"}) {
    if (const std::string name = tree.value(path); !name.empty()) return short_host(name);
  }
  return "";
}

}  // namespace

Node gather(sys::Tree& tree, const Request& request) {
  Node node{.host = host_name(tree), .origin = tree.live() ? Origin::live : Origin::tree};
  const std::string process = request.pid ? "/proc/" + std::to_string(*request.pid) : "/proc/self";
  const Environment environment = read_environment(tree, process);
  node.subject = read_subject(tree, process, environment, node.host);
  if (request.pid) node.subject.kind = SubjectKind::process;

  if (request.groups.contains(Group::origins)) {
    node.subject.ancestors = read_ancestors(tree, process);
    node.system.daemons = read_daemons(tree);
    node.system.login_limits = read_login_limits(tree);
    node.system.slurm_propagates_memlock = slurm_propagates_memlock(tree, environment);
    node.system.scheduler = installed_scheduler(tree, environment);
  }
  const bool is_root = node.subject.uid == 0 && node.subject.container.empty() && !request.pid;
  if (is_root || !request.user.empty()) stand_in_for_user(tree, node, request.user);

  read_adapters(tree, node, request.groups.contains(Group::counters) ? Depth::counters : Depth::links);
  read_interfaces(tree, node);
  node.device_nodes = read_device_nodes(tree, node.subject);

  if (request.groups.contains(Group::software)) {
    read_system(tree, node.system);
    node.system.modules = read_modules(tree, node.system.kernel);
    node.system.verbs = read_verbs_library(tree, environment);
  }
  if (request.groups.contains(Group::packages)) node.system.packages = read_packages(tree);

  for (const auto& [path, error] : tree.failures()) node.gaps.push_back({path, std::strerror(error)});
  return node;
}

}  // namespace ibdoctor::collect
