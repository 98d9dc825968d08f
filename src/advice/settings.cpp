#include "advice/settings.hpp"

#include <map>

#include <fmt/format.h>

#include "model/node_set.hpp"
#include "ports/gids.hpp"
#include "stacks/variables.hpp"

namespace ibdoctor::advice {

Fix name_ports(const stacks::DeviceChoice& choice, const Ports& ports) {
  return stacks::change(choice.setting,
                        ports.empty() ? std::nullopt : std::optional(spell_ports(*choice.syntax, ports)));
}

Fix name_ports(const stacks::StackType& type, const Ports& ports) {
  if (std::empty(type.ports.devices)) return let_each_node_pick();
  const stacks::DeviceSetting& syntax = *type.ports.devices.begin();
  return {stacks::set(syntax.name, spell_ports(syntax, ports))};
}

Fix name_ports_by_host(const std::string& variable, const std::map<std::string, Strings>& hosts_by_ports) {
  Fix fix;
  for (const auto& [ports, hosts] : hosts_by_ports)
    fix.emplace_back(by_user(fmt::format("for the ranks on {}", fold_hosts(hosts)),
                             fmt::format("export {}={}", variable, shell_word(ports))));
  fix.emplace_back(alternative(by_user("let each rank pick its node's port", "mpirun ibdoctor run -- ./app")));
  return fix;
}

Fix use_port(PortRef port, const Host& host) {
  return {by_user(fmt::format("use {} on {}", port.name(), host.name))};
}

Fix let_each_node_pick() {
  return {by_user("name no device, and let each node pick its own port", "mpirun ibdoctor run -- APP")};
}

Fix ask_again_in_job(std::string_view rule) {
  return {by_user("get the steps for this job, inside its allocation", "ibdoctor check -- LAUNCH LINE"),
          alternative(by_user("read about the cause", fmt::format("ibdoctor rules {}", rule)))};
}

Fix start_through_run() {
  return {by_user("start the program through", "ibdoctor run --")};
}

Fix find_cause_of_tcp(const Assessment& node) {
  return {by_user("find what keeps it from RDMA with " + check_in_job(node))};
}

Fix review_settings() {
  return {by_user("see which settings are in force, and remove those that choose transports", "ibdoctor params")};
}

Fix rename_setting(const Setting& setting, const std::string& name) {
  if (setting.layer != SettingLayer::environment && setting.layer != SettingLayer::script)
    return {by_user(fmt::format("rename it to {} ({})", name, setting.source))};
  return {SetVariable{stacks::variable_for(setting.name)}, stacks::set(name, setting.value)};
}

Fix clean_value(const Setting& setting) {
  const std::string clean = stacks::intended_value(setting);
  Fix fix = stacks::change(setting, clean);
  if (setting.layer == SettingLayer::file)
    fix.emplace_back(alternative(
        by_user(fmt::format("correct the line at {}", setting.source), fmt::format("{} = {}", setting.name, clean))));
  return fix;
}

Fix forward_setting(const stacks::Mpirun& mpirun, const Setting& setting) {
  return {by_user("add to mpirun", fmt::format("{} {}", mpirun.forwarding_option, setting.name))};
}

Fix use_fitting_launcher(const Stack& mpi, const stacks::Mismatch& mismatch) {
  const auto& [what, pmi, option] = mismatch;
  if (!option.empty()) return {by_user(fmt::format("remove {} from the container's start line", option))};
  return {pmi.empty() ? by_user(fmt::format("start it with the mpirun of {}", stacks::title_of(mpi)))
                      : by_user("add to srun", "--mpi=" + pmi)};
}

Fix share_hosts_network() {
  return {by_user("start the container with", "--network host")};
}

Fix name_right_port(const Symptom& symptom) {
  const std::string own(stacks::type_named(symptom.stack).words.device);
  return {by_user("on each node, name the right port in " +
                  symptom.detail("setting", own.empty() ? "the stack's device setting" : own))};
}

Fix name_present_device(const std::string& setting, const std::string& available) {
  return {by_user(fmt::format("remove {}, or make it name a device of that node{}", setting,
                              available.empty() ? "" : ": " + available))};
}

Fix name_routable_gid(const Assessment& node, const Symptom& symptom) {
  const auto index = ports::common_gid_index(node.site, node.ports.best);
  const std::string wanted =
      index ? fmt::format("index {}", *index) : "the index of the port's RoCE v2 GID with an IPv4 address";
  const stacks::StackType& type = stacks::type_named(symptom.stack);
  const std::string usual = join(stacks::all_words(&stacks::Words::gid)) + ", -x of perftest, -g of pingpong";
  const std::string setting = symptom.detail("setting", type.words.gid.empty() ? usual : std::string(type.words.gid));
  const ByHand name_it = by_user(fmt::format("use {} ({})", wanted, setting));
  // An index differs between nodes and pods, and moves when an address changes.
  if (index || setting != type.words.gid) return {name_it};
  return {by_user(fmt::format("unset {}, since a current {} picks the right index on each node", setting, type.title)),
          alternative(provided("with an older one", name_it))};
}

Fix name_full_partition() {
  Strings by_key;
  Strings by_index;
  for (const stacks::StackType* type : stacks::catalog()) {
    const stacks::PkeySetting& setting = type->ports.pkey;
    if (!setting.name.empty()) (setting.is_index ? by_index : by_key).emplace_back(setting.name);
  }
  return {by_user(
      fmt::format("set {} to a key of which the nodes are full members, without its top bit; {} takes its index",
                  as_choice(by_key), as_choice(by_index)))};
}

Fix name_shared_interface(const Symptom& symptom, const std::optional<std::string>& interface) {
  const std::string own(stacks::type_named(symptom.stack).words.interface);
  const std::string setting =
      symptom.detail("setting", own.empty() ? stacks::all_words(&stacks::Words::interface).at(0) : own);
  return {by_user(fmt::format("set {} to {}, and see that no firewall blocks it", setting,
                              interface.value_or("an interface that all nodes share")))};
}

Fix lift_restriction(const std::string& setting) {
  return {by_user(
      fmt::format("remove {} from the job's settings, or make it name a transport that the node has", setting))};
}

Fix correct_setting() {
  return {by_user("correct its name or value, or remove it")};
}

Fix use_fitting_launcher() {
  return {by_user("use the mpirun of the MPI that the program was built with, or srun with " +
                  as_choice(stacks::all_words(&stacks::Words::srun_option))),
          provided("if the errors name PMIx's gds or dstore, as in a container",
                   by_user("do without its shared memory", "export PMIX_MCA_gds=hash"))};
}

Fix keep_provider_out(const Assessment& node, const Symptom& symptom) {
  return steps_of_any_stack(node, symptom.detail("reached_through", symptom.stack), stacks::Aim::fitting_provider);
}

Fix silence(const Symptom& symptom) {
  const auto [name, value] = cut(symptom.silence, "=");
  return name.empty() ? Fix{} : Fix{stacks::set(name, std::string(value))};
}

}  // namespace ibdoctor::advice
