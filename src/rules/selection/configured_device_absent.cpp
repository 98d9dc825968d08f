#include "rules/advice.hpp"
#include "stacks/device_settings.hpp"

namespace ibdoctor::rules::configured_device_absent {
namespace {

constexpr std::string_view k_page = R"(
A setting names an adapter that this node does not have: `UCX_NET_DEVICES`, `btl_openib_if_include`, `NCCL_IB_HCA`,
`FI_VERBS_DEVICE_NAME`, `MV2_IBA_HCA` or `I_MPI_OFA_ADAPTER_NAME`. Names differ between kinds of node, and change when
udev's persistent naming arrives or a card is added. UCX before 1.21 also needs the port: `mlx5_0:1`, not `mlx5_0`.

It is an error when the setting leaves no adapter, and a note when it also names one that exists, as a list shared by
several kinds of node does.
)";

Findings check(const Case& at) {
  const Ports all = stacks::judged_ports(at.node);
  if (all.empty()) return {};
  Findings findings;
  for (const auto& choice : stacks::device_choices(at.node, at.settings)) {
    if (choice.absent.empty() || choice.excludes) continue;
    const bool fatal = choice.ports.empty();
    const bool unaffected = choice.setting.name.starts_with("btl_openib") && at.verdict.on_rdma();
    findings.push_back(
        {.severity = fatal && !unaffected ? Severity::error : Severity::note,
         .summary =
             fmt::format("{} names {}, which this node does not have", choice.setting.name, in_words(choice.absent)),
         .evidence = {stacks::seen(choice.setting),
                      {"the node has " + in_words(port_names(all)), parent_of(all.front().adapter->source)}},
         .effect = fatal ? "the stack that reads it is left with no adapter"
                         : "none but a warning, since the other names exist",
         .fix = at.best.empty() ? stacks::change(choice.setting, std::nullopt)
                                : stacks::change(choice.setting, stacks::spell_ports(choice.setting.name, at.best))});
  }
  return findings;
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  const std::string setting = symptom.detail("setting", "the job's device setting");
  const std::string available = at.best.empty() ? symptom.detail("available") : in_words(port_names(at.best));
  return suspicion(fmt::format("{} names {}, which the node does not have", setting,
                               symptom.port().empty() ? "an adapter" : symptom.port()),
                   "the job is left with no adapter, or with other ones than were meant",
                   {ByHand{fmt::format("remove {}, or make it name a device of that node{}", setting,
                                       available.empty() ? "" : ": " + available)}},
                   check_in_job(at));
}

}  // namespace

extern const Rule k_rule{
    "configured-device-absent", Scope::job, "A setting names an adapter that is not there", k_page, check, suspect};

}  // namespace ibdoctor::rules::configured_device_absent
