#include "cluster/job_nodes.hpp"

#include "cluster/nodes.hpp"
#include "cluster/slurm_jobs.hpp"
#include "model/node_set.hpp"
#include "stacks/launch_line.hpp"
#include "stacks/variables.hpp"
#include "sys/tree.hpp"
#include "util/error.hpp"

namespace ibdoctor::cluster {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A launcher has started `watch` itself, once for each rank. A shell from salloc or srun --pty is no such case.
bool is_inside_a_launch() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace(cut(*entry, "="));
  return stacks::is_mpi_rank(environment) || leading_number(variable("SLURM_STEP_NUM_TASKS")) > 1U;
}

// "n1:4,n2:4", or the name of a host file.
Strings hosts_in_list(const std::string& list) {
  if (const auto file = sys::Tree().status(list); file && S_ISREG(file->st_mode)) return nodes_in_file(list);
  return nodes_in_set(
      join(map_to(split(list, ", "), [](const std::string& one) { return std::string(cut(one, ":").first); }), ","));
}

}  // namespace

JobNodes::JobNodes(Watchers& watchers, Wishes wishes, std::string own_host)
    : m_watchers(watchers), m_wishes(std::move(wishes)), m_own_host(std::move(own_host)) {
  m_is_fixed = m_wishes.hosts.empty() && is_inside_a_launch();
  if (m_is_fixed) return;
  try {
    watch(m_wishes.hosts.empty() ? allocated_nodes() : m_wishes.hosts, variable("SLURM_JOB_ID"), 0);
  } catch (const Error& error) {
    m_remarks.push_back(fmt::format("The job's other nodes are not watched: {}.", error.what()));
  }
  m_is_fixed = are_known();
}

void JobNodes::note_launch(const Strings& line, double age) try {
  if (m_is_fixed || line.empty() || !m_launches.insert(line).second) return;
  const stacks::LaunchLine launch = stacks::parse_launch_line(line, "");
  if (launch.launch.launcher == Launch::k_srun || base_name(line.front()) == "salloc") m_next_question = age;
  for (const std::string& list : launch.host_lists) watch(hosts_in_list(list), "", age);
} catch (const Error& error) {
  m_remarks.push_back(fmt::format("The job's other nodes are not watched: {}.", error.what()));
}

void JobNodes::update(double age) {
  if (!m_next_question || age < *m_next_question) return;
  // A job may wait in the queue for days, and each question is work for Slurm's controller.
  m_next_question = age + std::clamp(age / 4, 0.2, 30.0);
  const std::vector<SlurmJob> jobs = jobs_of_this_session(age);
  if (jobs.size() != 1) return;
  m_next_question.reset();
  try {
    watch(jobs.front().nodes, jobs.front().id, age);
  } catch (const Error& error) {
    m_remarks.push_back(fmt::format("The job's other nodes are not watched: {}.", error.what()));
  }
}

void JobNodes::watch(const Strings& hosts, const std::string& slurm_job, double age) {
  const Strings own_names{m_own_host, variable("SLURMD_NODENAME"), "localhost", "127.0.0.1"};
  Strings others;
  for (const std::string& host : hosts) {
    const bool is_own = contains(own_names, short_host(host));
    m_includes_own_host = m_includes_own_host || is_own;
    if (m_hosts.insert(host).second && !is_own) others.push_back(host);
  }
  if (others.empty()) return;
  const std::string usual = m_wishes.launcher.empty() && !slurm_job.empty() && can_overlap_steps() ? "srun" : "ssh";
  Launcher launcher =
      Launcher(m_wishes.launcher.empty() ? usual : m_wishes.launcher, std::chrono::minutes(1), m_wishes.fan_out)
          .with_input();
  launcher.join_job(slurm_job);
  Strings arguments = m_wishes.arguments;
  // The launcher takes its time too.
  append(arguments, {"--age", fmt::format("{:.1f}", age > 0 ? age + 10 : 0)});
  m_watchers.add(launcher, others, arguments);
  if (age > 0) {
    m_remarks.push_back(fmt::format(
        "The first moments on {} were not watched. Inside an allocation, or with -w, they are.", fold_hosts(others)));
  }
}

Strings JobNodes::remarks() const {
  Strings remarks = m_remarks;
  if (m_next_question)
    remarks.emplace_back(
        "Slurm's job was not found in time, so its other nodes were not watched. Inside an allocation, they are.");
  for (const auto& [reason, hosts] : m_watchers.silent())
    remarks.push_back(fmt::format("Not watched: {} ({}).", fold_hosts(hosts), reason));
  return remarks;
}

}  // namespace ibdoctor::cluster
