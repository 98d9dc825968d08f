#pragma once

#include <list>

#include "cluster/frames.hpp"
#include "cluster/launcher.hpp"
#include "model/watch.hpp"

namespace ibdoctor::cluster {

// The copies of this program that measure a watched job, one on each node. None can hold up or end the job.
class Watchers {
 public:
  void add_local(const std::function<void()>& work);
  // With srun it is one program for all hosts, and otherwise one for each, up to the launcher's fan-out.
  void add(const Launcher& launcher, const Strings& hosts, const Strings& arguments);

  // Takes what arrives until the deadline, a signal or the next message.
  void listen(sys::Deadline deadline);
  // Until each has taken its first reading, or has ended.
  void await_start(sys::Deadline deadline);
  // Asks each for its last reading.
  void finish(sys::Deadline deadline);

  // Null until it has reported.
  const NodeUse* local() const;
  std::vector<NodeUse> others() const;
  const std::optional<Node>& facts() const { return m_facts; }
  // The hosts that never reported, by the reason.
  std::map<std::string, Strings> silent() const;

 private:
  struct Watcher {
    std::unique_ptr<sys::Program> program{};
    Strings hosts{};  // none for the local one
    FrameReader reader{};
    std::map<std::string, NodeUse> uses{};  // by the name that Slurm has for the node

    bool is_done(bool needs_final) const;
  };

  void await_all(bool needs_final, sys::Deadline deadline);

  std::list<Watcher> m_watchers;
  Strings m_left_out;
  std::optional<Node> m_facts;
};

}  // namespace ibdoctor::cluster
