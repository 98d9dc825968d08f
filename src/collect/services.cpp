#include "collect/services.hpp"

#include "collect/config_lines.hpp"
#include "collect/processes.hpp"

namespace ibdoctor::collect {
namespace {

// Before systemd 251 it was the kernel's 64 KiB. Either is too little.
constexpr Limit k_systemd_memlock{8U << 20U, 8U << 20U};
constexpr Limit k_kernel_memlock{64U << 10U, 64U << 10U};

std::optional<Evidence> last_value(const std::vector<Evidence>& lines, std::string_view key) {
  for (const Evidence& line : lines | std::views::reverse) {
    if (const auto [name, value] = cut(line.text, "="); trim(name) == key)
      return Evidence{std::string(trim(value)), line.source};
  }
  return std::nullopt;
}

// "64K", or "8M:infinity" for the soft and the hard one.
std::optional<Limit> systemd_limit(std::string_view text) {
  const auto bytes = [](std::string_view value) {
    const size_t power = std::string_view("KMGTPE").find(value.empty() ? ' ' : value.back()) + 1;
    return limit_value(value, std::uint64_t{1} << 10 * power);
  };
  const auto soft = bytes(cut(text, ":").first);
  const auto hard = has(text, ":") ? bytes(cut(text, ":").second) : soft;
  return soft && hard ? std::optional(Limit{*soft, *hard}) : std::nullopt;
}

// Empty if there is none, or it is masked.
std::string unit_file(sys::Tree& tree, const std::string& unit) {
  for (const char* top : {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"}) {
    const std::string path = fmt::format("{}/systemd/system/{}", top, unit);
    if (tree.link_name(path) == "null") return "";
    if (tree.exists(path)) return path;
  }
  return "";
}

// Provisioning often enables an image's units only when a node boots.
bool starts_at_boot(sys::Tree& tree, const Node& node, const std::string& unit) {
  const std::string link = "/etc/systemd/system/multi-user.target.wants/" + unit;
  return !unit_file(tree, unit).empty() && (node.starters.image || !tree.link_name(link).empty());
}

// Returns whether stopping the unit signals the daemon alone.
bool read_unit(sys::Tree& tree, const Node& node, const Daemon& daemon, Service& service) {
  const Strings units = split(daemon.units);
  const auto* enabled = first_where(units, [&](const std::string& unit) { return starts_at_boot(tree, node, unit); });
  if (enabled != nullptr) service.unit = *enabled;
  // One that was started by hand sits in the unit of that login, or of cron.
  if (const std::string own = service.running ? service.running->unit : ""; contains(units, own)) service.unit = own;
  const std::string file = service.unit.empty() ? "" : unit_file(tree, service.unit);
  if (file.empty()) return false;
  Strings paths{file};
  append(paths, drop_in_files(tree, "systemd/system/service.d", ".conf"));
  append(paths, drop_in_files(tree, fmt::format("systemd/system/{}.d", service.unit), ".conf"));
  const std::vector<Evidence> lines = config_lines(tree, paths);
  const auto limit = last_value(lines, "LimitMEMLOCK");
  service.at_boot = limit ? systemd_limit(limit->text) : default_memlock(tree);
  service.at_boot_source = limit ? limit->source : file;
  return last_value(lines, "KillMode").value_or(Evidence{}).text == "process";
}

// Such a script names it as /etc/sysconfig/slurm or /etc/default/$NAME.
std::string settings_file_of(const std::vector<Evidence>& script, const std::string& name) {
  for (const Evidence& line : script) {
    for (const std::string& word : split(line.text, " \t;=\"'")) {
      if (!is_one_of(parent_of(word), {"/etc/sysconfig", "/etc/default"})) continue;
      if (has(word, "$")) return parent_of(word) + "/" + name;
      if (name.starts_with(base_name(word)) || base_name(word).starts_with(name)) return word;
    }
  }
  return "";
}

void read_init_script(sys::Tree& tree, const Daemon& daemon, Service& service) {
  for (const std::string& name : split(daemon.scripts)) {
    for (const char* folder : {"/etc/rc.d/init.d/", "/etc/init.d/"}) {
      if (tree.exists(folder + name)) service.script = folder + name;
    }
  }
  if (service.script.empty()) return;
  service.settings_file = settings_file_of(config_lines(tree, {service.script}), base_name(service.script));
  if (service.settings_file.empty()) return;
  service.at_boot = k_kernel_memlock;
  service.at_boot_source = service.script;
  for (const Evidence& line : config_lines(tree, {service.script, service.settings_file})) {
    const Strings words = split(line.text, " \t;");
    if (words.size() < 3 || words[0] != "ulimit" || !has(words[words.size() - 2], "l")) continue;
    if (const auto bytes = limit_value(words.back(), 1024)) service.at_boot = {*bytes, *bytes};
    service.at_boot_source = line.source;
  }
}

// With PAM, sshd's sessions take their limit from limits.d. Docker may have a limit for containers of its own.
bool passes_limit_on(sys::Tree& tree, const Daemon& daemon) {
  if (is_one_of(daemon.name, {"dockerd", "containerd"})) return !has(tree.value("/etc/docker/daemon.json"), "memlock");
  if (daemon.name != "sshd") return true;
  Strings paths = tree.files_in("/etc/ssh/sshd_config.d", ".conf");
  paths.emplace_back("/etc/ssh/sshd_config");
  sys::Tree quiet = tree;  // only root may read these files
  for (const Evidence& line : config_lines(quiet, paths)) {
    if (const Strings words = split(lower(line.text), " \t="); !words.empty() && words.front() == "usepam")
      return words.back() == "no";
  }
  return false;
}

}  // namespace

Limit default_memlock(sys::Tree& tree) {
  Strings paths{"/etc/systemd/system.conf"};
  append(paths, drop_in_files(tree, "systemd/system.conf.d", ".conf"));
  const auto line = last_value(config_lines(tree, paths), "DefaultLimitMEMLOCK");
  return (line ? systemd_limit(line->text) : std::nullopt).value_or(k_systemd_memlock);
}

std::vector<Service> read_services(sys::Tree& tree, const Node& node) {
  std::vector<Service> services;
  for (const Daemon& daemon : k_daemons) {
    Service service{.name = std::string(daemon.name)};
    if (const Process* running = named(node.system.daemons, daemon.name)) service.running = *running;
    bool signalled_alone = node.system.systemd != false && read_unit(tree, node, daemon, service);
    if (service.unit.empty() && node.system.systemd != true) {
      read_init_script(tree, daemon, service);
      signalled_alone = daemon.name == "sshd";
    }
    const bool is_installed = !service.unit.empty() || (node.starters.image && !service.script.empty());
    if ((!service.running && !is_installed) || !passes_limit_on(tree, daemon)) continue;
    service.restart_ends_work = !(signalled_alone && daemon.workers_survive) &&
                                has_workers(tree, service.running.value_or(Process{}).pid, daemon.worker);
    services.push_back(service);
  }
  return services;
}

}  // namespace ibdoctor::collect
