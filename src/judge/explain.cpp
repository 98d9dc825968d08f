#include "judge/explain.hpp"

#include <fmt/format.h>

#include "advice/settings.hpp"
#include "judge/check.hpp"
#include "judge/history.hpp"
#include "judge/log_context.hpp"
#include "judge/log_remarks.hpp"
#include "judge/scorer.hpp"
#include "model/node_set.hpp"
#include "rules/catalog.hpp"
#include "stacks/catalog.hpp"

namespace ibdoctor::judge {
namespace {

constexpr size_t k_most_evidence = 8;

// The log's launch line and library paths hold for every node of the job.
Node in_job(Node node, const Reading& reading) {
  append(node.job.launch_settings, reading.settings);
  for (const Stack& stack : reading.stacks) {
    if (node.job.stack(stack.kind) == nullptr) node.job.stacks.push_back(stack);
  }
  for (const Circumstance runtime : {Circumstance::apptainer, Circumstance::enroot, Circumstance::kubernetes,
                                     Circumstance::docker, Circumstance::container}) {
    // The facts of a real node know better.
    std::string& container = node.job.subject.container;
    if (node.host.origin == Origin::paste && container.empty() && reading.circumstances.contains(runtime))
      container = name_of(runtime);
  }
  if (node.host.system.scheduler == Scheduler::none) node.host.system.scheduler = reading.scheduler;
  return node;
}

Confidence best_confidence(const Symptom& symptom) {
  return symptom.causes.empty() ? Confidence::possible
                                : std::ranges::max(symptom.causes, {}, &Cause::confidence).confidence;
}

void sort_hosts(Finding& finding) {
  std::ranges::sort(finding.hosts);
  finding.hosts.erase(std::unique(finding.hosts.begin(), finding.hosts.end()), finding.hosts.end());
}

void add_evidence(Finding& finding, const Symptom& symptom) {
  if (finding.evidence.size() < k_most_evidence) add_once(finding.evidence, symptom.first);
  if (finding.meaning.empty() && rule_of(finding).causes != rules::Effect::rank_dies) finding.meaning = symptom.meaning;
  finding.count = std::max(finding.count, symptom.count);
}

// A node with the job's settings added, and what follows from them.
struct NodeInJob {
  NodeInJob(const Node& node, const Reading& reading) : facts(in_job(node, reading)), assessed(facts, reading) {}
  Node facts;
  Assessment assessed;
};

// Takes the findings of the nodes' facts, and then weighs each message against them.
class LogJudge {
 public:
  LogJudge(const Reading& reading, const std::vector<Node>& given) : m_reading(reading), m_nodes{&m_blank} {
    for (const Node& node : reading.nodes) m_nodes.push_back(&node);
    for (const Node& node : given) m_nodes.push_back(&node);
    for (const Node& node : given) {
      if (given.size() > 1) m_hosts_of_folder.insert(node.host.name);
    }
    m_general = given.size() == 1 ? given.data() : last_node([](const Node& node) { return node.host.name.empty(); });
  }

  Report report(const Strings& ignored) {
    // One at a time, since each holds a copy of the job's settings.
    for (const Node* node : m_nodes) take_facts(NodeInJob(*node, m_reading).assessed);
    // The surest messages go first, so that they can account for the ambiguous ones.
    std::map<size_t, std::vector<Symptom>> runs;
    for (const Symptom& symptom : m_reading.symptoms) runs[symptom.run].push_back(symptom);
    std::vector<Symptom> symptoms;
    for (const auto& [number, run] : runs) {
      append(symptoms, in_context(run, m_reading.circumstances));
      m_outcomes.push_back(outcome_of(run, m_reading.circumstances));
    }
    std::ranges::stable_sort(symptoms, std::greater{}, [](const Symptom& symptom) {
      return std::tuple(symptom.severity != Severity::note, best_confidence(symptom), !symptom.generic);
    });
    for (const Symptom& symptom : symptoms) weigh(symptom);
    add_up_support();
    soften_settings();
    std::ranges::for_each(m_findings, sort_hosts);

    Report report{.context = map_to(m_reading.stacks, stacks::title_of),
                  .ports = std::move(m_ports),
                  .findings = std::move(m_findings)};
    rank(report, ignored);
    name_best_ports(report);
    conclude(report);
    return report;
  }

 private:
  // The search runs backwards, since a node that the user gave comes last and beats the pasted ones.
  template <typename Test>
  const Node* last_node(Test test) const {
    const auto nodes = m_nodes | std::views::reverse;
    const auto* found = first_where(nodes, [&](const Node* node) { return test(*node); });
    return found != nullptr ? *found : nullptr;
  }

  const Assessment& assessment_of(const Node& node) {
    return m_assessed.try_emplace(&node, node, m_reading).first->second.assessed;
  }

  const Assessment& node_of(const Symptom& symptom) {
    const Node* own =
        last_node([&](const Node& node) { return std::ranges::binary_search(symptom.hosts, node.host.name); });
    return assessment_of(own != nullptr ? *own : *m_general);
  }

  void take_facts(const Assessment& node) {
    for (Finding& finding : findings_on(node)) {
      if (node.host.origin == Origin::paste) finding.confidence = std::min(finding.confidence, Confidence::likely);
      const auto [place, is_new] = m_places.emplace(finding.summary, m_findings.size());
      if (is_new) {
        m_findings.push_back(std::move(finding));
      } else {
        append(m_findings[place->second].hosts, finding.hosts);
      }
    }
    append(m_ports, port_rows(node));
    if (!node.ports.best.empty() && !node.host.name.empty())
      m_hosts_by_best_ports[join(port_names(node.ports.best), ",")].push_back(node.host.name);
  }

  // The finding that a message with this cause adds to. A mere note about a node's facts is not such a finding.
  Finding* found(const std::string& id) {
    return first_where(m_findings, [&](const Finding& finding) {
      return finding.id == id && (finding.severity != Severity::note || finding.count > 0);
    });
  }

  // If another host's facts would rule out every cause of the message, it is judged without facts.
  const Assessment& facts_for(const Symptom& symptom) {
    const Assessment& node = node_of(symptom);
    const bool is_elsewhere =
        !node.host.name.empty() && !symptom.hosts.empty() && !contains(symptom.hosts, node.host.name);
    const auto remains = [&](const Cause& cause) {
      return rules::find_rule(cause.rule)->suspect(node, symptom).has_value();
    };
    if (!is_elsewhere || symptom.causes.empty() || std::ranges::any_of(symptom.causes, remains)) return node;
    add_once(m_remarks, fmt::format("The facts are those of {}, and do not explain the messages of {}.", node.host.name,
                                    fold_hosts(symptom.hosts)));
    return assessment_of(m_blank);
  }

  Findings suspects(const Symptom& symptom) {
    const Assessment& node = facts_for(symptom);
    Findings findings;
    for (const Cause& cause : symptom.causes) {
      const rules::Rule& rule = *rules::find_rule(cause.rule);
      auto finding = rule.suspect(node, symptom);
      // Facts gathered later or elsewhere do not undo what the job itself reported.
      if (!finding && cause.confidence == Confidence::certain) finding = rule.suspect(assessment_of(m_blank), symptom);
      if (!finding) {
        if (&node != &assessment_of(m_blank)) add_once(m_ruled_out, cause.rule);
        continue;
      }
      finding->confidence = std::max(finding->confidence, cause.confidence);
      finding->severity = std::min(finding->severity, symptom.severity);
      finding->support = cause.share;
      if (!symptom.harmless_because.empty()) {
        finding->effect = "none, since " + symptom.harmless_because;
        finding->fix = advice::silence(symptom);
      }
      findings.push_back(signed_by(rule, *finding));
    }
    const auto is_certain = [](const Finding& finding) { return finding.confidence == Confidence::certain; };
    return std::ranges::any_of(findings, is_certain) ? filter(findings, is_certain) : findings;
  }

  void weigh(const Symptom& symptom) {
    for (const Cause& cause : symptom.causes) {
      Finding* known = found(cause.rule);
      if (known == nullptr || known->confidence == Confidence::possible) continue;
      // That the job is on TCP does not account for a message with a better cause.
      if (rule_of(*known).layer == rules::Layer::consequence && &cause != &symptom.causes.front()) continue;
      if (cause.confidence < best_confidence(symptom) && best_confidence(symptom) >= known->confidence) continue;
      if (known->count > 0) known->severity = std::max(known->severity, symptom.severity);
      add_evidence(*known, symptom);
      // A host with facts of its own is named by those, if it has the fault. Its message may be due to a peer.
      const bool is_from_facts = known < m_findings.data() + m_places.size();
      append(known->hosts, filter(symptom.hosts, [&](const std::string& host) {
               return !is_from_facts || !m_hosts_of_folder.contains(host);
             }));
      known->confidence = std::max(known->confidence, cause.confidence);
      return;
    }
    for (Finding& suspect : suspects(symptom)) {
      double& support = m_support[suspect.id][symptom.event.empty() ? symptom.signature : symptom.event];
      support = std::max(support, std::exchange(suspect.support, 0));
      Finding* known = found(suspect.id);
      suspect.discovery = m_findings.size();  // which is more than any earlier one has
      if (known == nullptr) known = &m_findings.emplace_back(suspect);
      known->confidence = std::max(known->confidence, suspect.confidence);
      known->severity = std::max(known->severity, suspect.severity);
      add_evidence(*known, symptom);
      append(known->hosts, symptom.hosts);
    }
  }

  // A doubtful setting in a pasted launch line is no alarm if the job has ended for a reason that is not RDMA's.
  void soften_settings() {
    const auto is_unrelated = [](const Finding& one) { return rule_of(one).causes == rules::Effect::rank_dies; };
    if (m_general->host.origin != Origin::paste || std::ranges::none_of(m_findings, is_unrelated)) return;
    for (Finding& finding : m_findings) {
      if (finding.count == 0 && finding.scope == Scope::job && finding.severity == Severity::warning)
        finding.severity = Severity::note;
    }
  }

  // Of several possible causes, the one that accounts for the most messages is the best bet.
  void add_up_support() {
    for (Finding& finding : m_findings) {
      if (finding.confidence != Confidence::possible) continue;
      for (const auto& [event, share] : m_support[finding.id]) finding.support += share;
    }
  }

  // When the right port has another name on each node, one variable for the whole job cannot be the fix.
  void name_best_ports(Report& report) const {
    for (Finding& finding : report.findings) {
      const auto* variable = finding.fix.empty() ? nullptr : std::get_if<SetVariable>(&finding.fix.front());
      if (rule_of(finding).names_a_port && variable != nullptr && m_hosts_by_best_ports.size() > 1)
        finding.fix = advice::name_ports_by_host(variable->name, m_hosts_by_best_ports);
    }
  }

  void conclude(Report& report) const {
    if (!m_outcomes.empty()) report.verdict = std::ranges::max(m_outcomes, {}, &Verdict::transport);
    constexpr std::array k_conclusions{"the log does not show which transport the job used.", "the job used RDMA.",
                                       "the job used TCP.", "the job failed."};
    report.conclusion = k_conclusions.at(static_cast<size_t>(report.verdict.transport));
    if (std::ranges::count(m_outcomes, report.verdict.transport, &Verdict::transport) < std::ssize(m_outcomes))
      report.remarks.emplace_back(
          "The input holds several runs, which ended differently. The verdict is that of the worst.");
    append(report.remarks, remarks_on_log(m_reading));
    append(report.remarks, m_remarks);
    if (!m_ruled_out.empty()) {
      report.remarks.push_back(
          fmt::format("The node's facts rule out {}, if they were gathered the way that the job was started.",
                      in_words(m_ruled_out)));
    }
    if (!report.findings.empty()) return;
    const bool blank = m_reading.symptoms.empty() && m_reading.nodes.empty() && m_reading.measurements.empty();
    report.remarks.emplace_back(blank                  ? "Nothing in this input was recognised as a message about RDMA."
                                : !m_ruled_out.empty() ? "No known cause of its messages is left."
                                                       : "Nothing in this input points to a fault in the RDMA set-up.");
    if (report.verdict.transport == Transport::rdma) return;
    report.remarks.push_back(
        fmt::format("For a log that tells more, run the job with {}; or run 'ibdoctor check' inside the job.",
                    as_choice(stacks::all_words(&stacks::Words::debug_output))));
  }

  const Reading& m_reading;
  Node m_blank{.host = {.origin = Origin::paste}};  // stands for a node of which only the log is known
  std::vector<const Node*> m_nodes;
  std::set<std::string> m_hosts_of_folder;
  const Node* m_general = nullptr;              // for messages from hosts that have no facts of their own
  std::map<const Node*, NodeInJob> m_assessed;  // only those that a message is weighed against
  Findings m_findings;
  std::map<std::string, size_t> m_places;  // of the facts' findings in m_findings, by summary
  std::vector<PortRow> m_ports;
  std::map<std::string, Strings> m_hosts_by_best_ports;
  std::map<std::string, std::map<std::string, double>> m_support;  // by rule and event
  std::vector<Verdict> m_outcomes;                                 // of the runs
  Strings m_ruled_out;
  Strings m_remarks;
};

}  // namespace

Report explain(Reading reading, const std::vector<Node>& nodes, const Strings& ignored) {
  complete_circumstances(reading, nodes.empty() ? std::nullopt : std::optional(nodes.front()));
  if (!reading.circumstances.contains(Circumstance::several_nodes))
    std::erase_if(reading.measurements, [](const Measurement& one) { return one.needs_several_nodes; });
  // A message of libibverbs or the kernel gets the advice of the stack that the other messages are from.
  const Symptom* of_stack = first_where(reading.symptoms, [](const Symptom& one) { return !one.stack.empty(); });
  for (Symptom& symptom : reading.symptoms) {
    if (symptom.stack.empty() && of_stack != nullptr) symptom.stack = of_stack->stack;
    score(symptom, reading.circumstances);
  }
  return LogJudge(reading, nodes).report(ignored);
}

void add_history(const Report& history, Report& report) {
  Findings measured = history.findings;
  if (report.verdict.transport == Transport::fails) blame_for_failure(measured);
  const bool explains_failure = contains(map_to(measured, &Finding::severity), Severity::error);
  Strings dropped;
  for (const Finding& logged : report.findings) {
    Finding* same = first_where(measured, [&](const Finding& one) { return one.id == logged.id; });
    if (same != nullptr) {
      append(same->evidence, logged.evidence);
    } else if (explains_failure && logged.confidence != Confidence::certain && logged.count > 0) {
      add_once(dropped, logged.id);
    } else {
      measured.push_back(logged);
    }
  }
  std::ranges::stable_sort(measured, std::greater{}, [](const Finding& one) {
    return one.confidence == Confidence::possible ? std::min(one.severity, Severity::warning) : one.severity;
  });
  report.findings = measured;
  if (!dropped.empty())
    report.remarks.push_back(fmt::format("Without the history, the log would suggest {}.", as_choice(dropped)));
  append(report.remarks, history.remarks);
  if (report.verdict.transport == Transport::unknown) {
    report.verdict = history.verdict;
    report.conclusion = history.conclusion;
  } else {
    report.remarks.push_back("By the history, " + history.conclusion);
  }
}

}  // namespace ibdoctor::judge
