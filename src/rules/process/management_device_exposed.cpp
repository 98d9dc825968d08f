#include "rules/advice.hpp"

namespace ibdoctor::rules::management_device_exposed {
namespace {

constexpr std::string_view k_page = R"(
Whoever can write `/dev/infiniband/umadN` can reconfigure the fabric's switches, and whoever opens `issmN` marks the
port as a subnet manager. MPI needs neither. They get opened by a hasty `chmod 666 /dev/infiniband/*`, and by the udev
rules of some vendor packages. Closing them means that tools such as `ibstat` and `perfquery` may need root. Access for
a group is the site's choice, and is not reported.
)";

Findings check(const Case& at) {
  const auto open = filter(or_none(at.node.device_nodes), [](const DeviceNode& device) {
    return is_management_node(device.name) && (device.mode & 02U) != 0;
  });
  if (open.empty()) return {};
  Strings chmod{"chmod", "0600"};
  append(chmod, map_to(open, &DeviceNode::path));
  Finding finding{
      .severity = at.node.origin == Origin::paste ? Severity::note : Severity::warning,
      .summary = fmt::format("every user can write {}", in_words(map_to(open, &DeviceNode::name))),
      .evidence = {{fmt::format("mode {:04o}", open.front().mode), open.front().path}},
      .effect = "none on jobs, but any user can disturb the whole fabric",
      .fix = {WriteFile{"/etc/udev/rules.d/10-ibdoctor-management.rules", "KERNEL==\"umad*|issm*\", MODE:=\"0600\"\n",
                        "users' tools such as ibstat and perfquery may then need root"},
              RunCommand{chmod}}};
  append(finding.evidence, filter(at.node.system.udev_rules, [](const Evidence& rule) {
           return has(rule.text, "0666") && (has(rule.text, "umad") || has(rule.text, "issm"));
         }));
  return {finding};
}

}  // namespace

extern const Rule k_rule{"management-device-exposed", Scope::node, "Every user can manage the fabric", k_page, check};

}  // namespace ibdoctor::rules::management_device_exposed
