#include "cli/common.hpp"
#include "report/monitoring.hpp"
#include "rules/diagnose.hpp"

namespace ibdoctor::cli {

int health(const Options& options) {
  // No MPI library or setting is looked at, since the next job may bring others.
  collect::Request request;
  request.groups.erase(collect::Group::stacks);
  Node node = load_node(options, request);
  node.subject.environment.clear();
  const Report report = rules::diagnose(node);
  const Finding* cause = first_where(report.findings, [](const Finding& finding) {
    return finding.severity == Severity::error && finding.confidence == Confidence::certain &&
           finding.scope == Scope::node;
  });
  if (cause != nullptr) print(report::as_drain_reason(*cause));
  return cause != nullptr ? static_cast<int>(Severity::error) : 0;
}

}  // namespace ibdoctor::cli
