#include "cli/common.hpp"
#include "rules/diagnose.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {

int check(const Options& options) {
  const Node node = load_node(options);
  if (node.origin == Origin::live && !node.adapters) throw Error("nothing could be judged: /sys/class cannot be read");
  return deliver(rules::diagnose(node), options);
}

}  // namespace ibdoctor::cli
