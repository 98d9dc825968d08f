#include "model/snapshot.hpp"

#include "cli/common.hpp"
#include "sys/file.hpp"

namespace ibdoctor::cli {

int snapshot(const Options& options) {
  collect::Request request;
  request.groups.insert(collect::Group::packages);
  sys::write_named_file(options.output, to_snapshot(load_node(options, request)));
  return 0;
}

}  // namespace ibdoctor::cli
