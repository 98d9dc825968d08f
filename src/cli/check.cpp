#include "judge/check.hpp"

#include "cli/common.hpp"
#include "cli/fabric.hpp"
#include "report/monitoring.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

bool writes_a_file(const Finding& finding) {
  return finding.severity != Severity::note && std::ranges::any_of(finding.fix, is_step<WriteFile>);
}

}  // namespace

int check(const Options& options) {
  const Node node = load_node(with_script_as_line(options));
  if (node.host.origin == Origin::live && !node.host.adapters)
    throw Error("nothing could be judged: /sys/class cannot be read");
  Report report = judge::check(node);
  if (node.host.origin == Origin::live && options.from.empty() && !options.no_probe)
    name_switch_ports(node.host, report);
  report.with_reasons = options.why;
  if (std::ranges::any_of(report.findings, writes_a_file))
    report.remarks.emplace_back("On the node, 'ibdoctor fix' shows this repair, and makes it with --apply.");
  if (options.format == "text" || options.format == "json") return deliver(report, options);
  print(options.format == "nagios" ? report::as_nagios(report)
                                   : report::as_prometheus(report) + report::as_prometheus(node.host));
  return status_of(report);
}

}  // namespace ibdoctor::cli
