#include "model/snapshot.hpp"

#include "cli/common.hpp"
#include "cluster/gather.hpp"
#include "model/redact.hpp"
#include "model/variables.hpp"
#include "sys/file.hpp"

namespace ibdoctor::cli {

int snapshot(const Options& options) {
  cluster::remove_if_copy();
  collect::Request request;
  request.groups.insert(collect::Group::packages);
  Node node = load_node(options, request);
  node.site.variables = settings_in(node.site.variables);
  for (auto& [pattern, variables] : node.site.variables_by_adapter) variables = settings_in(variables);
  if (options.redact) redact(node);
  if (options.framed) {
    // What `cluster` started this with says nothing about how a job is started.
    if (parse_launch_line(options.launch_line, "").command.empty()) node.launch = {.program = node.launch.program};
    cluster::answer(node.host, to_snapshot(node));
  } else {
    sys::write_named_file(options.output, to_snapshot(node));
  }
  return 0;
}

}  // namespace ibdoctor::cli
