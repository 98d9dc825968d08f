#include "cluster/launcher.hpp"

#include <unistd.h>

#include "model/node_set.hpp"
#include "model/wrappers.hpp"
#include "stacks/catalog.hpp"
#include "sys/interrupt.hpp"
#include "sys/remote.hpp"
#include "sys/socket.hpp"
#include "sys/worker.hpp"
#include "util/error.hpp"

namespace ibdoctor::cluster {
namespace {

constexpr std::string_view k_copy_prefix = "/tmp/.ibdoctor-copy-";
constexpr std::chrono::seconds k_time_for_version{20};

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;
}

// Quotes group words, and nothing else is special.
Strings words_of(std::string_view line) {
  const auto words = quoted_words(line);
  if (!words) throw Error("--launcher needs a name or a command line, with its quotes closed");
  return *words;
}

bool any_has(const Strings& words, std::string_view part) {
  return std::ranges::any_of(words, [&](const std::string& word) { return has(word, part); });
}

Strings followed_by(Strings words, const Strings& more) {
  append(words, more);
  return words;
}

// srun's own words, for a job or a step that it could not get.
bool was_refused(const sys::Program& program) {
  return program.complained_of("Unable to allocate resources") || program.complained_of("Unable to create step") ||
         program.complained_of("Unable to create job step") || program.complained_of("Unable to confirm allocation");
}

}  // namespace

Launcher::Launcher(const std::string& choice, std::chrono::seconds patience, size_t fan_out)
    : m_words(words_of(choice)), m_patience(patience), m_fan_out(fan_out) {
  if (!sys::is_on_path(name()))
    throw Error("the launcher {} is not on the PATH{}", name(), geteuid() == 0 ? ", or a user controls it" : "");
  const std::string program = base_name(name());
  const bool is_mpirun = program.starts_with("mpirun") || program.starts_with("mpiexec");
  if (any_has(m_words, "{")) return;
  if (is_mpirun || is_one_of(program, {"srun", "blaunch", "clush", "pdsh", "ssh"}))
    m_known = is_mpirun ? "mpirun" : program;
  if (!is_mpirun) return;
  const std::string version = sys::run_program({name(), "--version"}, k_time_for_version).output;
  for (const stacks::Mpirun* mpirun : stacks::mpiruns()) {
    if (std::ranges::any_of(mpirun->version_marks, [&](std::string_view mark) { return has(version, mark); }))
      m_mpirun = mpirun;
  }
}

std::string Launcher::usual_choice() {
  if (is_set("LSB_MCPU_HOSTS") && sys::is_on_path("blaunch")) return "blaunch";
  if ((is_set("PBS_NODEFILE") || is_set("PE_HOSTFILE")) && !is_set("SLURM_JOB_ID") && sys::is_on_path("mpirun"))
    return "mpirun";
  return sys::is_on_path("srun") ? "srun" : usual_shell();
}

std::string Launcher::usual_shell() {
  for (const char* name : {"clush", "pdsh"}) {
    if (sys::is_on_path(name)) return name;
  }
  return "ssh";
}

size_t Launcher::most_hosts() const {
  // More names might not fit into one argument, which Linux limits to 128 KiB.
  constexpr size_t k_most_names = 2048;
  if (!takes_hosts()) return std::numeric_limits<size_t>::max();
  return m_known == "ssh" || any_has(m_words, "{host}") ? 1 : k_most_names;
}

bool Launcher::takes_hosts() const {
  return !m_known.empty() || any_has(m_words, "{host") || any_has(m_words, "{nodeset}");
}

Launcher Launcher::with_input() const {
  if (!labels_by_host()) return *this;
  Launcher ssh("ssh", m_patience, m_fan_out);
  ssh.m_copies = m_copies;
  return ssh;
}

Launcher Launcher::for_stay(std::chrono::minutes stay) const {
  Launcher staying = *this;
  staying.m_stay = stay;
  staying.m_fan_out = std::max(m_fan_out, most_hosts());
  return staying;
}

bool Launcher::begin_copying() {
  return is_one_of(m_known, {"srun", "clush", "ssh"}) && !std::exchange(m_copies, true);
}

std::string Launcher::partition_of(const std::string& host) const {
  const auto found = m_partitions.find(host);
  return found == m_partitions.end() ? "" : found->second;
}

Strings Launcher::slurm_line(const Strings& hosts) const {
  constexpr int k_most_seconds_queued = 10;
  // What a job script has asked for would be applied to this step too. The variable stands for --overlap, which Slurm
  // before 20.11 refuses.
  Strings line{"env"};
  for (const char* name : {"NTASKS_PER_GPU", "EXCLUSIVE", "DISTRIBUTION", "HOSTFILE", "CPU_BIND", "TRES_PER_TASK"}) {
    if (const std::string variable = fmt::format("SLURM_{}", name); is_set(variable.c_str()))
      append(line, {"-u", variable});
  }
  append(line, {"SLURM_OVERLAP=1", name(), fmt::format("--nodes={}", hosts.size()),
                fmt::format("--ntasks={}", hosts.size()), "--ntasks-per-node=1", "--nodelist=" + fold_for_slurm(hosts),
                "--mpi=none", "--kill-on-bad-exit=0", "--wait=0",
                fmt::format("--immediate={}", std::clamp<long>(m_patience.count() / 4, 2, k_most_seconds_queued))});
  if (!m_job.empty()) append(line, {"--jobid=" + m_job, "--job-name=ibdoctor", "--cpus-per-task=1"});
  if (!is_set("SLURM_JOB_ID") && m_job.empty())
    append(line, {"--job-name=ibdoctor", "--no-kill",
                  fmt::format("--time={}", m_patience.count() / 60 + 2 + m_stay.count())});
  if (const std::string partition = partition_of(hosts.front()); !partition.empty())
    line.push_back("--partition=" + partition);
  return followed_by(line, {m_words.begin() + 1, m_words.end()});
}

Strings Launcher::mpirun_line(const Strings& hosts) const {
  const Strings line = followed_by(m_words, {"-n", std::to_string(hosts.size())});
  // Most mpiruns take Hydra's options.
  return followed_by(line, m_mpirun != nullptr ? m_mpirun->once_per_host(hosts, geteuid() == 0)
                                               : Strings{"-hosts", join(hosts, ","), "-ppn", "1"});
}

Strings Launcher::custom_line(const Strings& hosts, const Strings& remote) const {
  const std::map<std::string, std::string> values{{"{host}", join(hosts, ",")},
                                                  {"{hosts}", join(hosts, ",")},
                                                  {"{nodeset}", fold_for_slurm(hosts)},
                                                  {"{count}", std::to_string(hosts.size())},
                                                  {"{command}", shell_line(remote)}};
  Strings line = m_words;
  for (std::string& word : line) {
    for (const auto& [placeholder, value] : values) {
      if (const size_t at = word.find(placeholder); at != std::string::npos)
        word.replace(at, placeholder.size(), value);
    }
  }
  return any_has(m_words, "{command}") ? line : followed_by(line, remote);
}

Strings Launcher::command(const Strings& hosts, const Strings& arguments, const std::string& copy) const {
  const Strings remote = copy.empty() ? sys::own_command(arguments) : followed_by({copy}, arguments);
  const std::string fan_out = std::to_string(m_fan_out);
  if (m_known == "srun") {
    return followed_by(slurm_line(hosts),
                       copy.empty() ? remote : followed_by({"--bcast=" + copy, sys::own_path()}, arguments));
  }
  if (m_known == "mpirun") return followed_by(mpirun_line(hosts), remote);
  // Like ssh, blaunch hands its words to a shell.
  if (m_known == "blaunch") return followed_by(m_words, {"-z", join(hosts, " "), shell_line(remote)});
  if (m_known == "clush")
    return followed_by(m_words,
                       {"--nostdin", "--color=never", "-f", fan_out, "-w", fold_hosts(hosts), shell_line(remote)});
  if (m_known == "pdsh") return followed_by(m_words, {"-f", fan_out, "-w", join(hosts, ","), shell_line(remote)});
  if (m_known == "ssh")
    return followed_by(m_words, {"-T", "-oBatchMode=yes", "-oConnectTimeout=15", hosts.front(), shell_line(remote)});
  return custom_line(hosts, remote);
}

Strings Launcher::copy_line(const Strings& hosts, const std::string& copy) const {
  if (m_known == "ssh") return {"scp", "-pqB", "-oConnectTimeout=15", sys::own_path(), hosts.front() + ":" + copy};
  return followed_by(m_words,
                     {"--nostdin", "-w", fold_hosts(hosts), "-p", "--dest=" + copy, "--copy", sys::own_path()});
}

std::unique_ptr<sys::Program> Launcher::start(const Strings& hosts, const Strings& arguments) const {
  const std::string copy = m_copies ? std::string(k_copy_prefix) + sys::random_token() : "";
  if (m_copies && m_known != "srun") {
    // A node that it misses is found out by the run that follows.
    sys::Program copier(copy_line(hosts, copy));
    const auto waves = static_cast<int>(hosts.size() / m_fan_out + 1);
    for (const sys::Deadline deadline = sys::Clock::now() + m_patience * waves; copier.await(deadline);) {
    }
  }
  return std::make_unique<sys::Program>(command(hosts, arguments, copy));
}

Silence Launcher::silence_of(const sys::Program& program, std::chrono::seconds waited) const {
  const std::string complaint = program.complaint();
  if (sys::was_interrupted()) return {.state = NodeState::not_checked, .why = "interrupted before it answered"};
  if (was_refused(program)) return {.state = NodeState::not_checked, .why = complaint};
  if (!program.has_ended())
    return {.why = fmt::format("no answer within {} s{}{}", waited.count(), complaint.empty() ? "" : "; ", complaint)};
  return {.why = complaint.empty() ? fmt::format("{} ended without its answer", base_name(name())) : complaint,
          .lacks_ibdoctor = program.complained_of(sys::k_absent)};
}

void remove_if_copy() {
  if (const std::string path = sys::own_path(); has(path, k_copy_prefix)) unlink(path.c_str());
}

}  // namespace ibdoctor::cluster
