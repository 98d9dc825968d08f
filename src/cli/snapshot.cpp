#include "model/snapshot.hpp"

#include "cli/common.hpp"
#include "model/variables.hpp"
#include "sys/file.hpp"

namespace ibdoctor::cli {

int snapshot(const Options& options) {
  collect::Request request;
  request.groups.insert(collect::Group::packages);
  Node node = load_node(options, request);
  node.site.variables = settings_in(node.site.variables);
  for (auto& [pattern, variables] : node.site.variables_by_adapter) variables = settings_in(variables);
  sys::write_named_file(options.output, to_snapshot(node));
  return 0;
}

}  // namespace ibdoctor::cli
