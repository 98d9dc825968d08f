#pragma once

#include <map>

#include "sys/tree.hpp"

namespace ibdoctor::collect {

// `watch` gives it to its command, with a value of its own, and most launchers hand it on to all ranks.
inline constexpr const char* k_watch_variable = "IBDOCTOR_WATCH";

struct Member {
  std::string job{};
  bool is_rank = false;
  bool spans_nodes = false;
};

// Finds the processes of a watched job on the live host: those that have its mark, and their children.
class JobMembers {
 public:
  // On another node than that of `watch`, a rank may have lost the mark on its way. With an `age`, an unmarked rank of
  // this user counts if it started at most that many seconds ago.
  JobMembers(std::string mark, std::optional<double> age);

  void update(sys::Tree& tree);
  const std::map<int, Member>& all() const { return m_members; }
  // A launcher, or one of its daemons.
  static bool is_helper(sys::Tree& tree, int pid);
  // The command lines of the first few launchers.
  const std::vector<Strings>& launches() const { return m_launches; }

 private:
  void examine(sys::Tree& tree, int pid);

  std::string m_mark;
  std::optional<double> m_earliest_start;  // in seconds since the boot
  std::string m_newest_pid;
  std::map<int, int> m_looks;  // how often each process has been examined
  bool m_has_young = false;
  std::map<int, Member> m_members;
  std::vector<Strings> m_launches;
};

}  // namespace ibdoctor::collect
