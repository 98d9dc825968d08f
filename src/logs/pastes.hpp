#pragma once

#include <functional>

#include "logs/symptoms.hpp"

namespace ibdoctor::logs {

// Gathers facts from the command output that people paste. Output is read field by field, by key, because pasting
// loses indentation and line ends.
class Pastes {
 public:
  // The facts of the host that the output is from.
  Node& node(const Sighting& sighting);

  void begin_adapter(const Sighting& sighting, const std::string& name);
  void begin_port(const Sighting& sighting, int number);
  // The adapter or port that the same speaker began just before, else null.
  Adapter* adapter(const Sighting& sighting);
  Port* port(const Sighting& sighting);

  void add_stack(StackKind kind, const Sighting& sighting);
  void add_setting(Setting setting);
  void set_scheduler(Scheduler scheduler) { m_job.scheduler = scheduler; }

  // The host that a prompt or a scheduler has named last.
  std::string current_host;

  // All but the symptoms.
  Reading reading() const;

 private:
  struct Draft {
    std::string host;
    Adapter adapter;
    Place last_field;
  };

  std::map<std::string, Node> m_nodes;
  std::vector<Draft> m_drafts;
  std::map<std::string, size_t> m_open_drafts;
  Reading m_job;
};

struct Field {
  std::string_view pattern;
  void (*take)(Pastes&, const Sighting&);
};

// Of ibv_devinfo and ibstat.
std::span<const Field> adapter_fields();
// Prompts, launch lines and library versions.
std::span<const Field> job_fields();

}  // namespace ibdoctor::logs
