#include "rules/advice.hpp"
#include "stacks/device_settings.hpp"
#include "stacks/interfaces.hpp"

namespace ibdoctor::rules::tcp_interface_wrong {
namespace {

constexpr std::string_view k_page = R"(
Even a job on RDMA starts up over TCP. Reported are `btl_tcp_if_include`, `oob_tcp_if_include` and `NCCL_SOCKET_IFNAME`
when they name an interface that is absent or has no address, and an include list together with an exclude list. So is a
bridge such as `docker0` when Open MPI's TCP carries the job: it has the same address on every node, and Open MPI tries it.

A setting for the TCP BTL is only a note while another transport carries the job.
)";

std::optional<std::string> good_interface(const Node& node) {
  const auto interfaces = stacks::routable_interfaces(node);
  return interfaces.empty() ? std::nullopt : std::optional(interfaces.front().name);
}

Finding faulty(const Case& at, const stacks::InterfaceFault& fault, bool matters) {
  const bool is_exclusion = fault.setting.name.ends_with("_exclude");
  return {.severity = !matters      ? Severity::note
                      : fault.fatal ? Severity::error
                                    : Severity::warning,
          .summary = fault.setting.name + " " + fault.what,
          .evidence = {stacks::seen(fault.setting),
                       {"the node has " + in_words(map_to(stacks::routable_interfaces(at.node), &Interface::name)),
                        "/sys/class/net"}},
          .effect = matters ? "ranks on different nodes may not reach each other"
                            : "none while another transport carries the job",
          .fix = stacks::change(fault.setting, is_exclusion ? std::nullopt : good_interface(at.node))};
}

Findings check(const Case& at) {
  Findings findings;
  if (const auto fault = stacks::nccl_interface_fault(at.node, at.settings))
    findings.push_back(faulty(at, *fault, true));
  if (!stacks::may_be_in_use(at.node, StackKind::open_mpi)) return findings;
  for (const std::string prefix : {"oob_tcp", "btl_tcp"}) {
    const auto fault = stacks::open_mpi_interface_fault(at.node, at.settings, prefix);
    if (fault)
      findings.push_back(
          faulty(at, *fault, prefix == "oob_tcp" ? at.node.launch.launcher != Launcher::srun : !at.verdict.on_rdma()));
  }
  const Interface* bridge = first_where(or_none(at.node.interfaces), [](const Interface& one) {
    return stacks::is_host_only(one) && one.up != false && !or_none(one.addresses).empty();
  });
  const auto good = good_interface(at.node);
  if (bridge != nullptr && good && at.verdict.through == "btl tcp" && !at.settings.find("btl_tcp_if_include") &&
      !at.settings.find("btl_tcp_if_exclude")) {
    findings.push_back(
        {.severity = Severity::warning,
         .confidence = Confidence::likely,
         .summary = fmt::format("Open MPI's TCP would also try {}", bridge->name),
         .evidence = {{fmt::format("{} has {}", bridge->name, bridge->addresses->front()), "/sys/class/net"}},
         .effect = "connections to that address lead back to this node, and the job hangs",
         .fix = {stacks::set("btl_tcp_if_include", *good)}});
  }
  return findings;
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const std::string settings = symptom.signature.starts_with("nccl")
                                   ? "NCCL_SOCKET_IFNAME"
                                   : symptom.detail("setting", "btl_tcp_if_include and oob_tcp_if_include");
  return suspicion("the job uses an IP interface that does not reach its peers",
                   "ranks cannot connect over TCP, which even RDMA jobs need to start",
                   {ByHand{fmt::format("set {} to {}, and see that no firewall blocks it", settings,
                                       good_interface(at.node).value_or("an interface that all nodes share"))}},
                   "ip -br address, on both nodes");
}

}  // namespace

extern const Rule k_rule{"tcp-interface-wrong",
                         Scope::job,
                         "The job uses an IP interface that does not reach its peers",
                         k_page,
                         check,
                         suspect};

}  // namespace ibdoctor::rules::tcp_interface_wrong
