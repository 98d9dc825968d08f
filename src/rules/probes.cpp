#include "rules/probes.hpp"

#include <cerrno>
#include <cstring>

namespace ibdoctor::rules {
namespace {

constexpr size_t k_most_complaints = 3;

// libibverbs also complains about providers for hardware that is not there.
Strings complaints_about(PortRef port) {
  const std::string own = fmt::format("'{}'", hardware_of(*port.adapter).provider);
  Strings lines = filter(split(port->probe->detail, "\n"),
                         [&](const std::string& line) { return !has(line, "couldn't load driver") || has(line, own); });
  lines.resize(std::min(lines.size(), k_most_complaints));
  return lines;
}

Blame blame_for(const Node& node, PortRef port) {
  const Probe& probe = *port->probe;
  if (probe.ending != ProbeEnding::returned)
    return probe.ending == ProbeEnding::hung ? Blame::driver : Blame::libraries;
  if (probe.step <= ProbeStep::list) {
    const std::string said = join(complaints_about(port));
    const bool clashes = has(said, "kernel ABI") || has(said, "undefined symbol") || has(said, "version `");
    return clashes || stacks::has_other_abi(node, *port.adapter) ? Blame::libraries : Blame::provider;
  }
  const bool opens = probe.step == ProbeStep::open || probe.step == ProbeStep::channel;
  const bool out_of_locked_memory = (probe.error == ENOMEM || probe.error == EPERM) &&
                                    stacks::lockable_memory(node).value_or(k_unlimited) < stacks::k_least_memlock;
  if (opens && (probe.error == EACCES || probe.error == EPERM)) return Blame::permissions;
  return out_of_locked_memory ? Blame::memlock : Blame::driver;
}

std::string outcome_of(const Probe& probe) {
  if (probe.ending != ProbeEnding::returned) return name_of(probe.ending);
  if (probe.step == ProbeStep::list && probe.error == ENODEV) return "leaves it out";
  return probe.step == ProbeStep::load ? "failed" : fmt::format("failed: {}", std::strerror(probe.error));
}

}  // namespace

Ports failed_probes(const Case& at, Blame blame) {
  return filter(at.fabric, [&](PortRef port) {
    return port->probe && port->probe->step != ProbeStep::done && blame_for(at.node, port) == blame;
  });
}

std::vector<Evidence> probe_evidence(const Ports& ports) {
  std::vector<Evidence> evidence;
  for (const PortRef port : ports) {
    evidence.push_back(
        {fmt::format("{}: {} {}", port.name(), name_of(port->probe->step), outcome_of(*port->probe)), "probe"});
    for (const std::string& line : complaints_about(port)) add_once(evidence, Evidence{line, "probe"});
  }
  return evidence;
}

}  // namespace ibdoctor::rules
