#include "collect/collect.hpp"

#include <cstring>
#include <thread>

#include "collect/accounts.hpp"
#include "collect/adapters.hpp"
#include "collect/device_nodes.hpp"
#include "collect/hardware.hpp"
#include "collect/image.hpp"
#include "collect/interfaces.hpp"
#include "collect/job.hpp"
#include "collect/limits.hpp"
#include "collect/modules.hpp"
#include "collect/pci_tree.hpp"
#include "collect/processes.hpp"
#include "collect/services.hpp"
#include "collect/site_file.hpp"
#include "collect/slurm.hpp"
#include "collect/subject.hpp"
#include "collect/system.hpp"
#include "collect/verbs_library.hpp"
#include "model/node_set.hpp"
#include "ports/survey.hpp"
#include "sys/trust.hpp"
#include "util/error.hpp"
#include "util/time.hpp"
#include "verbs/probe.hpp"

namespace ibdoctor::collect {
namespace {

// When a saved tree's counters were last written.
std::optional<double> time_of_capture(const sys::Tree& tree, const Host& host) {
  std::optional<double> newest;
  for (const PortRef port : ports_of(host)) {
    for (const auto& [name, count] : port->counters) {
      auto file = tree.status(port.source("counters/" + name));
      if (!file) file = tree.status(port.source("hw_counters/" + name));
      if (file) newest = std::max(newest.value_or(0), static_cast<double>(file->st_mtime));
    }
  }
  return newest;
}

// A variable such as LD_PRELOAD in a user's file would run that user's code in root's job.
void drop_users_variables(const sys::Tree& tree, const Request& request, Node& node) {
  Site& site = node.site;
  if ((site.variables.empty() && site.variables_by_adapter.empty()) || request.site_file == "-") return;
  const sys::Control control =
      request.site_file.empty() ? sys::control_of(tree, k_site_file) : sys::control_of(sys::Tree(), request.site_file);
  if (!control) return;
  site.variables.clear();
  site.variables_by_adapter.clear();
  node.host.gaps.push_back({"the env tables of " + site.source, control.reason()});
}

// The user whose job is judged, if that is a known one other than root.
std::optional<sys::User> user_of(const Subject& subject) {
  if (subject.uid.value_or(0) == 0) return std::nullopt;
  return sys::User{*subject.uid, subject.groups};
}

// Another process's environment can name any file, so root follows it only with the rights of that process.
template <typename Read>
void with_rights_of(const Subject& subject, const sys::Tree& tree, Read read) {
  const auto user = user_of(subject);
  if (subject.kind != SubjectKind::process || !user || !tree.live() || geteuid() != 0) return read();
  const sys::FileRights rights(*user);
  if (!rights.in_force()) throw Error("cannot take the rights of user {} to read that job's files", user->uid);
  read();
}

// `own` is this process's limit, from before root stood in for a user.
void read_starters(sys::Tree& tree, const Environment& environment, const std::optional<Limit>& own, Node& node) {
  Starters& starters = node.host.starters;
  starters.image = is_image(tree);
  starters.services = read_services(tree, node.host);
  starters.login = login_of(tree, node, starters.image ? default_memlock(tree) : own);
  starters.slurm_conf = slurm_conf(tree, environment);
  starters.propagation = propagation_line(tree, environment);
  starters.nodes_at_boot = device_nodes_at_boot(tree, node);
  if (starters.image && or_none(node.host.device_nodes).empty()) node.host.device_nodes = starters.nodes_at_boot;
}

// A missing provider is left for the probe to confirm: it sees what the loader really finds. It says nothing about
// the providers of a libibverbs that the job brings along.
void probe_ports(sys::Tree& tree, Node& node) {
  if (node.host.has_hung_read()) return;
  const std::string& loaded = node.job.launch.verbs_library;
  const bool brings_library = !loaded.empty() && !contains(library_folders(tree, {}), parent_of(loaded));
  const ports::Survey survey(node);
  verbs::probe(
      node.host, port_names(filter(survey.fabric, [&](PortRef port) {
        return ports::family_of(*port.adapter).path == ports::Path::verbs &&
               (survey.is_usable(port) || (survey.obstacle(port) == ports::Obstacle::no_provider && !brings_library));
      })));
  if (!brings_library || !node.host.adapters) return;
  for (Adapter& adapter : *node.host.adapters) {
    for (Port& port : adapter.ports) {
      if (port.probe && !port.probe->carries_traffic() && port.probe->step <= ProbeStep::list) port.probe.reset();
    }
  }
}

}  // namespace

std::string host_name(sys::Tree& tree) {
  for (const char* path : {"/proc/sys/kernel/hostname", "/etc/hostname", "/hostname"}) {
    if (const std::string name = tree.value(path); !name.empty()) return short_host(name);
  }
  return "";
}

Site site_of(sys::Tree& tree, const std::string& named_file, const std::string& host) {
  if (!named_file.empty()) return read_site_file(named_file, host);
  const auto text = tree.read(k_site_file);
  return text ? parse_site_file(*text, k_site_file, host) : Site{};
}

void note_rises(sys::Tree& tree, Node& node) {
  if (!node.host.adapters) return;
  const Host earlier = node.host;
  Node later;
  read_adapters(tree, later, Depth::counters);
  for (Adapter& adapter : *node.host.adapters) {
    for (Port& port : adapter.ports) {
      if (const auto now = find_port(later.host, PortRef{&adapter, &port}.name()))
        std::tie(port.state, port.counters) = std::tie((*now)->state, (*now)->counters);
    }
  }
  read_carriers(tree, node.host);
  node.host.time = time_now();
  note_rises_since(earlier, node.host);
}

Node gather(sys::Tree& tree, const Request& request) {
  Node node{.host = {.name = host_name(tree), .origin = tree.live() ? Origin::live : Origin::tree}};
  node.site = site_of(tree, request.site_file, node.host.name);
  drop_users_variables(tree, request, node);
  if (!request.fabric.empty()) node.site.fabric = request.fabric;
  const std::string process = request.pid ? "/proc/" + std::to_string(*request.pid) : "/proc/self";
  const Environment environment = read_environment(tree, process);
  node.job.subject = read_subject(tree, process, environment, node.host.name);
  if (request.pid) node.job.subject.kind = SubjectKind::process;

  // Looking up a name may ask a directory server, which `run` must not do for each rank.
  const bool with_names = request.groups.contains(Group::origins);
  if (with_names) {
    if (node.job.subject.uid) node.job.subject.user = user_name(tree, *node.job.subject.uid);
    node.job.subject.ancestors = read_ancestors(tree, process);
    with_rights_of(node.job.subject, tree, [&] {
      node.host.system.slurm_propagates_memlock = slurm_propagates_memlock(tree, environment);
      node.host.system.scheduler = installed_scheduler(tree, environment);
    });
  }
  const std::optional<Limit> own = node.job.subject.memlock;
  const bool is_root =
      node.job.subject.uid == 0 && node.job.subject.container.empty() && !request.pid && !request.as_itself;
  const bool stands_in = is_root || !request.user.empty();
  if (with_names || stands_in) {
    node.host.system.daemons = read_daemons(tree);
    node.host.system.login_limits = read_login_limits(tree);
  }
  if (stands_in) stand_in_for_user(tree, node, request.user);
  // A job that root starts for itself reads its files as root.
  if (!request.as_itself) tree.distrust_users(user_of(node.job.subject));

  std::optional<JobReader> jobs;
  with_rights_of(node.job.subject, tree, [&] { jobs.emplace(tree, request, process, environment, node.job); });
  node.job = jobs->first();
  read_adapters(tree, node,
                request.groups.contains(Group::counters) ? Depth::counters
                : request.is_brief                       ? Depth::choice
                                                         : Depth::links);
  read_interfaces(tree, node.host);
  if (request.groups.contains(Group::counters)) {
    read_carriers(tree, node.host);
    node.host.time = tree.live() || request.interval.count() > 0 ? time_now() : time_of_capture(tree, node.host);
    node.host.boot = tree.value("/proc/sys/kernel/random/boot_id");
  }
  if (request.interval.count() > 0) {
    std::this_thread::sleep_for(request.interval);
    note_rises(tree, node);
  }
  const bool with_all_gpus = request.groups.contains(Group::gpus) || !request.is_brief;
  node.host.pci.gpus = read_gpus(tree, node.host, !with_all_gpus);
  if (with_all_gpus) node.job.subject.gpu = read_own_gpu(tree, node.host, environment);
  node.host.device_nodes = read_device_nodes(tree, node.job.subject, with_names);

  if (request.groups.contains(Group::providers))
    with_rights_of(node.job.subject, tree, [&] { node.host.system.verbs = jobs->verbs_library(); });
  if (request.groups.contains(Group::software)) {
    read_system(tree, node.host.system);
    node.host.system.modules = read_modules(tree, node.host.system.kernel);

    node.host.system.registration_table = read_registration_table(tree, node.host.system.kernel);
    node.host.system.gpu = read_gpu(tree, node.host.system.modules);
    node.host.system.shared_memory = read_shared_memory(tree);
    node.host.idle_cards = read_idle_cards(tree, node.host);
    read_isolation(tree, node.host);
  }
  if (request.groups.contains(Group::starters)) read_starters(tree, environment, own, node);
  if (request.groups.contains(Group::probe) && tree.live() && !jobs->starts_container()) probe_ports(tree, node);
  jobs->complete(node);
  for (const auto& [path, error] : tree.failures()) node.host.gaps.push_back({path, std::strerror(error)});
  // Only a snapshot has packages. It must be judged as the node is, so a gap in them is not listed.
  if (request.groups.contains(Group::packages)) node.host.system.packages = read_packages(tree);
  return node;
}

}  // namespace ibdoctor::collect
