#include "collect/job_members.hpp"

#include <fmt/format.h>

#include "collect/job_processes.hpp"
#include "collect/processes.hpp"
#include "stacks/launch_line.hpp"
#include "stacks/variables.hpp"

namespace ibdoctor::collect {
namespace {

// At the first look, a process may be between its fork and its exec, and still have its parent's name and variables.
constexpr int k_looks_at_a_process = 2;
constexpr size_t k_most_launches = 8;

}  // namespace

JobMembers::JobMembers(std::string mark, std::optional<double> age) : m_mark(std::move(mark)) {
  if (age) m_earliest_start = leading_decimal(sys::Tree().value("/proc/uptime")).value_or(0) - *age;
}

void JobMembers::update(sys::Tree& tree) {
  // Its last word is the newest process id.
  const std::string load = tree.value("/proc/loadavg");
  const std::string newest = load.substr(load.rfind(' ') + 1);
  if (std::exchange(m_newest_pid, newest) == newest && !m_has_young && !trim(newest, "0").empty()) return;
  const auto earlier = std::exchange(m_looks, {});
  m_has_young = false;
  for (const std::string& name : tree.list("/proc").value_or(Strings{})) {
    const auto pid = leading_number<int>(name);
    if (!pid) continue;
    int& looks = m_looks[*pid] = earlier.contains(*pid) ? earlier.at(*pid) : 0;
    if (looks == k_looks_at_a_process) continue;
    examine(tree, *pid);
    m_has_young = ++looks < k_looks_at_a_process || m_has_young;
  }
  std::erase_if(m_members, [&](const auto& member) { return !m_looks.contains(member.first); });
}

void JobMembers::examine(sys::Tree& tree, int pid) {
  constexpr size_t k_parent_field = 1;
  constexpr size_t k_start_field = 19;
  const std::string folder = fmt::format("/proc/{}", pid);
  const auto owner = tree.status(folder);
  if (!owner || pid == getpid() || (owner->st_uid != geteuid() && geteuid() != 0)) return;
  const std::string stat = tree.value(folder + "/stat");
  const Strings fields = split(stat.substr(stat.rfind(')') + 1));
  if (fields.size() <= k_start_field) return;
  const Environment environment = read_environment(tree, folder);
  const std::string marks = value_of(environment, k_watch_variable);
  const int parent = leading_number<int>(fields[k_parent_field]).value_or(0);
  const double start = leading_decimal(fields[k_start_field]).value_or(0) / static_cast<double>(sysconf(_SC_CLK_TCK));
  // Slurm numbers a batch script like a task.
  const bool is_rank = stacks::is_mpi_rank(environment) || environment.contains("SLURM_STEP_ID");
  const bool has_lost_mark = marks.empty() && is_rank && owner->st_uid == geteuid() && parent != getpid() &&
                             m_earliest_start && start >= *m_earliest_start;
  if (!has(marks, m_mark) && !m_members.contains(parent) && !has_lost_mark) return;
  m_members[pid] = {scheduled_job(environment), is_rank, is_rank && !stacks::is_on_one_node(environment)};
  const std::string_view name = cut(cut(stat, "(").second, ")").first;
  if ((stacks::is_launcher(name) || name == "salloc") && m_launches.size() < k_most_launches)
    add_once(m_launches, split(tree.value(folder + "/cmdline"), std::string_view("\0", 1)));
}

bool JobMembers::is_helper(sys::Tree& tree, int pid) {
  const std::string name = tree.value(fmt::format("/proc/{}/comm", pid));
  // The kernel cuts a name at 15 letters.
  const auto is_daemon = [&](std::string_view daemon) { return daemon.substr(0, 15) == name; };
  return stacks::is_launcher(name) || is_one_of(name, {"salloc", "blaunch", "ssh"}) ||
         std::ranges::any_of(stacks::mpiruns(),
                             [&](const stacks::Mpirun* one) { return std::ranges::any_of(one->daemons, is_daemon); });
}

}  // namespace ibdoctor::collect
