#include "rules/repair/installation.hpp"

#include "model/variables.hpp"
#include "rules/advice.hpp"
#include "stacks/predict.hpp"

namespace ibdoctor::rules {
namespace {

// Empty if the installation has none.
std::string file_for_variable(const Node& node, const std::string& variable) {
  const Stack* open_mpi = node.stack(StackKind::open_mpi);
  const Stack* ucx = node.stack(StackKind::ucx);
  if (variable.starts_with(k_mca_prefix) && open_mpi != nullptr && !open_mpi->config_folder.empty())
    return open_mpi->config_folder + "/openmpi-mca-params.conf";
  const bool reads_files = ucx != nullptr && !ucx->config_folder.empty() && ucx->release() >= Version{1, 11};
  return variable.starts_with("UCX_") && reads_files ? ucx->config_folder + "/ucx.conf" : "";
}

// A forced pml ends a job on a node where it cannot start.
bool depends_on_hardware(const std::string& name) {
  return name == "pml" || std::ranges::any_of(std::array{"devices", "_if_", "gid", "pkey"},
                                              [&](std::string_view part) { return has(lower(name), part); });
}

bool default_will_do(const Node& node, const std::string& name) {
  stacks::Settings trial(node);
  trial.replace(name, "");
  return stacks::predict(node, trial).on_rdma();
}

std::optional<EditLine> edit_for(const Node& node, const SetVariable& variable) {
  const bool is_mca = variable.name.starts_with(k_mca_prefix);
  const std::string name = variable.name.substr(is_mca ? k_mca_prefix.size() : 0);
  const std::string path = file_for_variable(node, variable.name);
  const auto current = stacks::Settings(node).find(name);
  if (path.empty() || !variable.value || (current && !current->source.starts_with(path + ":"))) return std::nullopt;
  const auto line_with = [&](const std::string& value) { return name + (is_mca ? " = " : "=") + value; };
  // Further down, UCX's file may have sections that apply only to certain processors.
  EditLine edit{path, 0, line_with(*variable.value), is_mca ? Place::bottom : Place::top};
  if (current && std::ranges::count(node.file_settings, current->source, &Setting::source) == 1) {
    if (variable.value->empty() || (name == "pml" && default_will_do(node, name)))
      return replacing(current->source, "# " + line_with(current->value));
    edit = replacing(current->source, edit.text);
  }
  if (depends_on_hardware(name) && !path.starts_with("/etc/"))
    edit.risk = fmt::format("other nodes, with other adapters, may share {}", path);
  return edit;
}

}  // namespace

Fix in_installation(const Node& node, const Fix& fix) {
  Fix moved;
  for (const FixStep& step : fix) {
    const auto* by_hand = std::get_if<ByHand>(&step);
    if (const auto* variable = std::get_if<SetVariable>(&step)) {
      const auto edit = edit_for(node, *variable);
      if (!edit) return fix;
      moved.emplace_back(ByHand{fmt::format("as root, put this line into {}", edit->path), edit->text, {*edit}});
    } else if (by_hand == nullptr || !by_hand->line.starts_with("-x ")) {
      moved.push_back(step);
    }
  }
  return moved;
}

}  // namespace ibdoctor::rules
