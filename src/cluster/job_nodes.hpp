#pragma once

#include "cluster/watchers.hpp"

namespace ibdoctor::cluster {

// Finds the nodes of a watched job, before it starts or as it runs, and puts a watcher on each.
class JobNodes {
 public:
  struct Wishes {
    Strings hosts{};
    std::string launcher{};
    size_t fan_out = 0;
    Strings arguments{};  // of a watcher
  };

  // Takes the hosts that were wished for, or else those of the allocation that this runs in.
  JobNodes(Watchers& watchers, Wishes wishes, std::string own_host);

  // Takes the hosts that an mpirun line names. For srun outside an allocation, `update` then looks for its job.
  void note_launch(const Strings& line, double age);
  void update(double age);

  bool includes_own_host() const { return m_includes_own_host; }
  bool are_known() const { return !m_hosts.empty(); }
  Strings remarks() const;

 private:
  void watch(const Strings& hosts, const std::string& slurm_job, double age);

  Watchers& m_watchers;
  Wishes m_wishes;
  std::string m_own_host;
  std::set<std::string> m_hosts;
  std::set<Strings> m_launches;
  bool m_is_fixed = false;  // no launch line can add a node
  bool m_includes_own_host = false;
  std::optional<double> m_next_question;  // the age at which to ask Slurm for the job
  Strings m_remarks;
};

}  // namespace ibdoctor::cluster
