#pragma once

#include "assess/assessment.hpp"
#include "assess/fault.hpp"
#include "assess/topic.hpp"

namespace ibdoctor {
struct Flow;
struct NodeHistory;
struct PairResult;
struct Ping;
struct Silence;
namespace assess {
struct Cabling;
struct Cluster;
struct FailedTrial;
}  // namespace assess
}  // namespace ibdoctor

// The interface that each rule fills in.
namespace ibdoctor::rules {

using assess::Assessment;
using assess::Fault;
using assess::Topic;

// Where on the way from a node to a running job the fault lies. Of equally grave findings, the lowest comes first.
enum class Layer {
  reach,  // ibdoctor could not look at the node
  driver,
  library,
  access,
  link,
  limits,
  build,
  settings,
  network,
  resources,
  stack,  // a trait of one release
  performance,
  upkeep,
  consequence,
  other,
};

// What a fault does to a job. Rules are linked through these, so that none has to know another.
enum class Effect {
  none,  // the job runs, perhaps more slowly
  start_up_warning,
  no_rdma,          // from the job's start, so the fault was harmless to a job that is seen on RDMA
  no_rdma_or_harm,  // it may also break a job that is on RDMA
  failure,          // the job fails, and does not fall back to TCP
  rank_dies,        // of something other than RDMA
  tcp,
};

// How often a rule's fault is behind an event. The numbers are weights.
enum class Odds { rarely = 1, sometimes = 3, often = 6, usually = 20, always = 1000 };

struct Explanation {
  std::string_view event;
  Odds odds;
};

// The commands that show only some rules' findings about a node.
enum class Command { params, ping };

struct Rule {
  std::string_view id{};
  std::string_view title{};
  std::string_view page{};
  Scope scope{};  // unless a finding chooses another
  Layer layer{};

  Effect causes = Effect::none;
  // A finding of the layer `consequence` is folded under its cause. In a log, a message that follows one is an echo.
  std::initializer_list<Effect> follows_from{};
  bool is_last_resort = false;  // it is left out if another finding names its cause
  // `health` drains a node for an error of this rule that is certain and of the scope `node`.
  bool may_drain = false;
  bool can_be_mended_in_container = false;
  // Its fix names a port, which may be called otherwise on other nodes.
  bool names_a_port = false;
  bool is_about_a_cable = false;  // `check` then says where the cable of the port that it names leads
  std::initializer_list<Command> shown_by{};
  // The facts whose change may bring or clear its findings, for `diff` and `cluster`.
  std::initializer_list<Topic> depends_on{};

  // A rule has whichever of the following it needs. The judge fills in a finding's id and scope.

  // What one node's facts show. It returns early whenever it cannot be sure.
  Findings (*check)(const Assessment& node) = nullptr;
  // The finding for a message that may have this cause, or nothing if the facts rule it out. The scorer
  // sets the confidence and the message the severity, unless the facts raise the one or lower the other.
  std::optional<Finding> (*suspect)(const Assessment& node, const Symptom& symptom) = nullptr;
  // The events of a log that it explains, and the circumstances that change its odds.
  std::initializer_list<Explanation> events{};
  std::initializer_list<Circumstance> likelier_with{};
  std::initializer_list<Circumstance> rarer_with{};
  std::initializer_list<Circumstance> ruled_out_by{};
  // For `fix`: adds to the rule's present findings those that only a later job, login or boot would meet.
  void (*look_ahead)(const Assessment& node, Findings& findings) = nullptr;
  Findings (*check_cluster)(const assess::Cluster& cluster) = nullptr;
  Findings (*check_fabric)(const assess::Cabling& cabling) = nullptr;
  // What the rise of one port's counters shows. It serves every command that reads counters twice.
  std::optional<Finding> (*check_growth)(const Growth& growth) = nullptr;
  // What is wrong with a node now, given its past. `health` drains for it.
  std::optional<Finding> (*check_history)(const NodeHistory& history) = nullptr;

  // The faults of `ping` that it explains. The finding is that of `check`, or else of `suspect`.
  std::initializer_list<Fault> explains{};
  // Adds what the trial has shown to that finding.
  void (*describe_trial)(const assess::FailedTrial& failed, Finding& finding) = nullptr;
  // One rule has each of these.
  Findings (*check_speeds)(const Ping& ping) = nullptr;
  Finding (*explain_slow_pair)(const PairResult& pair) = nullptr;
  Finding (*explain_silence)(const Silence& silence) = nullptr;
  // Adds what `ps` has seen to the rule's finding, which is blank if the facts have not predicted it.
  void (*explain_tcp_flow)(const Flow& flow, Finding& finding) = nullptr;
};

// For a rule's `check`: what its `check_growth` finds on the ports that jobs use.
inline Findings findings_of_growth(const Assessment& node, std::optional<Finding> (*check_growth)(const Growth&)) {
  Findings findings;
  for (const PortRef port : node.ports.fabric) {
    if (const auto finding = port->rises.empty() ? std::nullopt : check_growth(growth_of(node.host, port)))
      findings.push_back(*finding);
  }
  return findings;
}

// Where a `suspect` function starts from.
inline Finding suspicion(std::string summary, std::string effect, Fix fix, std::string confirm) {
  return {.confidence = Confidence::possible,
          .summary = std::move(summary),
          .effect = std::move(effect),
          .fix = std::move(fix),
          .confirm = std::move(confirm)};
}

}  // namespace ibdoctor::rules
