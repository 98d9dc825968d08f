#include "collect/processes.hpp"

#include "model/starters.hpp"
#include "util/lists.hpp"

namespace ibdoctor::collect {
namespace {

constexpr size_t k_most_ancestors = 32;

std::optional<Limit> memlock_in(std::string_view limits) {
  const Strings words = field_of(limits, "Max locked memory");
  if (words.size() < 2) return std::nullopt;
  const auto soft = limit_value(words[0]);
  const auto hard = limit_value(words[1]);
  return soft && hard ? std::optional(Limit{*soft, *hard}) : std::nullopt;
}

// "0::/system.slice/slurmd.service". A user's own manager, user@1000.service, is no place to set a job's limit.
std::string unit_in(std::string_view cgroups) {
  for (const std::string& name : split(cgroups, "/\r\n")) {
    if (name.ends_with(".service") && !name.starts_with("user@")) return name;
  }
  return "";
}

int parent_pid(sys::Tree& tree, const std::string& folder) {
  return leading_number<int>(join(field_of(tree.value(folder + "/status"), "PPid:"))).value_or(0);
}

std::string process_name(sys::Tree& tree, const std::string& folder) {
  const std::string name = tree.value(folder + "/comm");
  return name.empty() ? join(field_of(tree.value(folder + "/status"), "Name:"), " ") : name;
}

}  // namespace

Strings field_of(std::string_view text, std::string_view name) {
  for (const std::string_view line : lines_of(text)) {
    if (line.starts_with(name)) return split(line.substr(name.size()));
  }
  return {};
}

Process read_process(sys::Tree& tree, const std::string& folder) {
  return {.pid = leading_number<int>(base_name(folder)).value_or(0),
          .name = process_name(tree, folder),
          .unit = unit_in(tree.value(folder + "/cgroup")),
          .memlock = memlock_in(tree.value(folder + "/limits"))};
}

Environment read_environment(sys::Tree& tree, const std::string& folder) {
  const std::string text = tree.read(folder + "/environ").value_or("");
  const std::string_view nul("\0", 1);
  Environment environment;
  // In a saved tree, the file may hold what `env` printed.
  for (const std::string& entry : split(text, has(text, nul) ? nul : "\r\n")) {
    const auto [name, value] = cut(entry, "=");
    environment.emplace(name, value);
  }
  return environment;
}

std::vector<Process> read_ancestors(sys::Tree& tree, const std::string& folder) {
  std::vector<Process> ancestors;
  for (int pid = parent_pid(tree, folder); pid > 1 && ancestors.size() < k_most_ancestors;) {
    const std::string parent = "/proc/" + std::to_string(pid);
    if (!tree.exists(parent)) break;
    ancestors.push_back(read_process(tree, parent));
    pid = parent_pid(tree, parent);
  }
  return ancestors;
}

std::vector<Process> read_daemons(sys::Tree& tree) {
  sys::Tree others = tree;  // other users' processes may be closed to us, which is no gap worth reporting
  std::vector<Process> daemons;
  for (const std::string& folder : others.files_in("/proc")) {
    if (!is_digits(base_name(folder))) continue;
    const std::string name = process_name(others, folder);
    if ((named(k_daemons, name) == nullptr && name != "res") || named(daemons, name) != nullptr) continue;
    // Any user may give a process such a name. Grid Engine's keeps only its real id as root's.
    if (!tree.live() || join(field_of(others.value(folder + "/status"), "Uid:")).starts_with("0,"))
      daemons.push_back(read_process(others, folder));
  }
  return daemons;
}

bool has_workers(sys::Tree tree, int daemon, std::string_view name) {
  return std::ranges::any_of(tree.files_in("/proc"), [&](const std::string& folder) {
    if (!is_digits(base_name(folder))) return false;
    const std::string own_name = process_name(tree, folder);
    const bool works = (daemon > 1 && parent_pid(tree, folder) == daemon) || (!name.empty() && own_name == name);
    // Under cgroup v2, Slurm keeps one idle "slurmstepd infinity" to hold its scope.
    return works && !(own_name == "slurmstepd" && has(tree.value(folder + "/cmdline"), "infinity"));
  });
}

}  // namespace ibdoctor::collect
