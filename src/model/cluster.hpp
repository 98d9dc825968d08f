#pragma once

#include "model/ping.hpp"
#include "model/report.hpp"

namespace ibdoctor {

enum class NodeState { healthy, warning, error, unreachable, not_checked };
constexpr auto names_of(NodeState) {
  return "healthy warning error unreachable not-checked";
}

// Why a node gave no facts.
struct Silence {
  std::string host{};
  NodeState state = NodeState::unreachable;  // or not_checked, which is not the node's fault
  std::string why{};
  bool lacks_ibdoctor = false;
  std::string drain_reason{};  // as Slurm shows it, if the node was drained on ibdoctor's word

  struct DrainCause {
    std::string_view rule;
    std::string_view summary;
  };
  // The parts of a reason such as "ibdoctor: RULE: SUMMARY".
  DrainCause drain_cause() const {
    const auto [rule, summary] = cut(cut(drain_reason, "ibdoctor: ").second, ": ");
    return {rule, summary};
  }
};

struct NodeRow {
  std::string host{};
  NodeState state{};
  Transport transport{};
  std::vector<size_t> findings{};  // the indexes of its warnings and errors, the most telling first
  std::vector<size_t> notes{};     // and of the findings that only touch it
  std::vector<Strings> ports{};    // the rows of its own table
};

// Nodes that have something in common.
struct NodeGroup {
  std::string value{};
  Strings hosts{};
};

struct Difference {
  std::string kind{};
  std::string what{};
  std::vector<NodeGroup> groups{};  // the largest first
};

enum class PairState { not_tested, works, slow, fails };
constexpr auto names_of(PairState) {
  return "not-tested works slow fails";
}

struct PairResult {
  BySide<std::string> hosts{};
  int round = 0;
  PairState state{};
  std::optional<Speed> speed{};
  std::string why{};           // it is slow, or was not tested
  Findings findings{};         // of the ping
  std::vector<Speed> rails{};  // of all its ports; `speed` is that of the slowest
};

// What `cluster --dry-run` shows.
struct LaunchPlan {
  Strings hosts{};
  Strings command{};  // the first that would be run
};

struct ClusterReport {
  Report report{};
  std::vector<NodeRow> nodes{};
  std::vector<NodeGroup> kinds{};
  std::vector<Difference> differences{};
  std::vector<NodeGroup> not_checked{};  // by the reason
  std::vector<PairResult> pairs{};
  std::optional<Period> seen{};  // the times of the first and the last snapshot
  Strings bad{};
  Strings to_drain{};  // the bad nodes that ibdoctor has not had drained already
};

}  // namespace ibdoctor
