#include <thread>

#include "cli/common.hpp"
#include "cluster/records.hpp"
#include "judge/check.hpp"
#include "judge/history.hpp"
#include "report/monitoring.hpp"
#include "sys/trust.hpp"

namespace ibdoctor::cli {

namespace {

// Long enough for udev to have set the mode of a device node that has just appeared.
constexpr std::chrono::seconds k_pause_before_second_read{1};

struct Faults {
  Findings found;
  bool hangs = false;
};

// Records that a user could have written must not drain a node.
Findings remembered_faults(const Node& node, const sys::Tree& tree) {
  const cluster::Records records(tree, node.site);
  const std::string path = records.path_of(node.host.name);
  if (!tree.exists(path) || sys::control_of(tree, path)) return {};
  judge::Timeline timeline;
  records.read(node.host.name, timeline);
  timeline.add(sample_of(node.host));
  return judge::reasons_to_drain(node, timeline.result());
}

Faults read_faults(const Options& options) {
  // No MPI library or setting is looked at, since the next job may bring others.
  collect::Request request;
  request.groups.erase(collect::Group::stacks);
  Node node = load_node(options, request);
  node.job.subject.environment.clear();
  node.host.time = time_now();  // a tree stands for a node that runs now
  Findings found = judge::reasons_to_drain(node);
  // The records may be in a shared folder that hangs, which must not keep a broken node in service.
  if (found.empty()) found = remembered_faults(node, tree_of(options));
  return {found, node.host.has_hung_read()};
}

}  // namespace

int health(const Options& options) {
  auto [faults, hangs] = read_faults(options);
  // A read that hangs has been tried twice already.
  if (!faults.empty() && !hangs) {
    std::this_thread::sleep_for(k_pause_before_second_read);
    const Strings again = map_to(read_faults(options).found, &Finding::id);
    std::erase_if(faults, [&](const Finding& fault) { return !contains(again, fault.id); });
  }
  if (faults.empty()) return 0;
  print(report::as_drain_reason(faults.front()));
  return static_cast<int>(Severity::error);
}

}  // namespace ibdoctor::cli
