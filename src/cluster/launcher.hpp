#pragma once

#include <memory>

#include "model/cluster.hpp"
#include "stacks/stack_type.hpp"
#include "sys/program.hpp"

namespace ibdoctor::cluster {

// One of the site's ways to run this program once on each of some nodes.
class Launcher {
 public:
  // A known name, or a command line with placeholders. Throws an Error if its program is not installed.
  Launcher(const std::string& choice, std::chrono::seconds patience, size_t fan_out);

  // The scheduler's own where there is one, since only that gives a job's limits.
  static std::string usual_choice();
  // For work that needs no job, and so can reach nodes that are busy or drained.
  static std::string usual_shell();

  const std::string& name() const { return m_words.front(); }
  std::chrono::seconds patience() const { return m_patience; }
  size_t fan_out() const { return m_fan_out; }
  size_t most_hosts() const;
  // False for a command line that picks the nodes by itself.
  bool takes_hosts() const;
  bool labels_by_host() const { return is_one_of(m_known, {"clush", "pdsh"}); }
  bool uses_slurm_names() const { return m_known == "srun"; }
  // One that also carries standard input to a single node.
  Launcher with_input() const;

  // One whose programs all run at once, and may stay that long.
  Launcher for_stay(std::chrono::minutes stay) const;

  // From now on, the executable is copied to the nodes. False if it is already, or this launcher cannot.
  bool begin_copying();
  void set_partitions(std::map<std::string, std::string> by_host) { m_partitions = std::move(by_host); }
  // srun then adds a step to this running job.
  void join_job(const std::string& id) { m_job = id; }
  std::string partition_of(const std::string& host) const;

  Strings command(const Strings& hosts, const Strings& arguments, const std::string& copy = "") const;
  std::unique_ptr<sys::Program> start(const Strings& hosts, const Strings& arguments) const;

  // Why a program that it started gave no answer.
  Silence silence_of(const sys::Program& program, std::chrono::seconds waited) const;

 private:
  Strings slurm_line(const Strings& hosts) const;
  Strings mpirun_line(const Strings& hosts) const;
  Strings custom_line(const Strings& hosts, const Strings& remote) const;
  Strings copy_line(const Strings& hosts, const std::string& copy) const;

  Strings m_words;
  std::string m_known;  // empty for a command line
  std::chrono::seconds m_patience;
  size_t m_fan_out;
  const stacks::Mpirun* m_mpirun = nullptr;
  bool m_copies = false;
  std::string m_job;
  std::chrono::minutes m_stay{};
  std::map<std::string, std::string> m_partitions;
};

// A copy that a launcher made removes itself as it starts.
void remove_if_copy();

}  // namespace ibdoctor::cluster
