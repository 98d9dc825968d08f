#include "cli/common.hpp"
#include "rules/diagnose.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {

int check(const Options& options) {
  Node node = load_node(options);
  node.site.ignore = ignored_rules(options, node.site);
  if (node.origin == Origin::live && !node.adapters) throw Error("nothing could be judged: /sys/class cannot be read");
  Report report = rules::diagnose(node);
  report.with_reasons = options.why;
  return deliver(report, options);
}

}  // namespace ibdoctor::cli
