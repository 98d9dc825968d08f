#include "report/json.hpp"

#include <nlohmann/json.hpp>

#include "model/node_set.hpp"
#include "report/repairs.hpp"
#include "report/steps.hpp"

// Scripts depend on these names: add to them, and never rename or remove one.
namespace ibdoctor::report {
namespace {

using Json = nlohmann::ordered_json;

template <typename Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json step_json(const WriteFile& step) {
  return {{"type", "write-file"}, {"path", step.path}, {"content", step.content}};
}

Json step_json(const RunCommand& step) {
  return {{"type", "run-command"}, {"command", step.command}, {"restarts_daemon", step.restarts_daemon()}};
}

Json step_json(const SetMode& step) {
  return step_json(RunCommand{command_of(step)});
}

Json step_json(const SetVariable& step) {
  return {{"type", "set-variable"}, {"name", step.name}, {"value", or_null(step.value)}, {"where", step.where}};
}

Json step_json(const ByHand& step) {
  return {{"type", "by-hand"},
          {"text", text_of(step)},
          {"alternative", step.is_alternative},
          {"automated", !step.automated.empty()}};
}

Json fix_json(const Fix& fix) {
  return map_to(fix, [](const FixStep& step) {
    Json json = std::visit([](const auto& one) { return step_json(one); }, step);
    json["shell"] = shell_form(step);
    json["risk"] = risk_of(step);
    json["who"] = name_of(actor_of(step));
    return json;
  });
}

Json finding_json(const Finding& finding) {
  Json json{{"id", finding.id},
            {"severity", name_of(finding.severity)},
            {"confidence", name_of(finding.confidence)},
            {"scope", name_of(finding.scope.value_or(Scope::node))},
            {"hosts", fold_hosts(finding.hosts)},
            {"summary", finding.summary},
            {"evidence", map_to(finding.evidence,
                                [](const Evidence& one) { return Json{{"text", one.text}, {"source", one.source}}; })},
            {"meaning", finding.meaning},
            {"effect", finding.effect},
            {"fix", fix_json(finding.fix)},
            {"verify", finding.confidence == Confidence::certain ? "" : finding.confirm},
            {"caused_by", finding.caused_by},
            {"count", finding.count}};
  if (finding.period)
    json.update(
        {{"from", utc_time(finding.period->from)}, {"to", utc_time(finding.period->to)}, {"jobs", finding.jobs}});
  for (const std::vector<Plug>& cable : finding.cables) {
    json["cables"].push_back(map_to(cable, [](const Plug& end) {
      return Json{{"name", end.name}, {"guid", end.guid}, {"port", end.port > 0 ? Json(end.port) : Json()}};
    }));
  }
  return json;
}

Json port_json(const PortRow& port) {
  return {{"host", port.host},
          {"name", port.name},
          {"link", port.network},
          {"state", name_of(port.state)},
          {"gbps", or_null(port.gbps)},
          {"interfaces", port.interfaces},
          {"addresses", port.addresses},
          {"best", port.best},
          {"role", name_of(port.role)},
          {"numa_node", or_null(port.numa_node)},
          {"gpu", port.gpu}};
}

Json decision_json(const Decision& decision) {
  return {{"candidate", decision.candidate},
          {"port", decision.port},
          {"taken", decision.reason == Reason::taken},
          {"why", decision.why},
          {"source", decision.setting ? decision.setting->source : ""}};
}

Json route_json(const StackRoute& route) {
  return {{"stack", route.stack},
          {"transport", name_of(route.transport)},
          {"ports", route.ports},
          {"through", route.through},
          {"why", route.why}};
}

Json stack_json(const Stack& stack) {
  return {{"name", stack.kind},
          {"version", stack.version},
          {"library", stack.library},
          {"components", or_null(stack.components)}};
}

Json setting_json(const Setting& setting) {
  return {
      {"name", setting.name}, {"value", setting.value}, {"source", setting.source}, {"layer", name_of(setting.layer)}};
}

Json report_json(const Report& report) {
  const Verdict& verdict = report.verdict;
  return {{"host", report.host},
          {"context", report.context},
          {"stacks", map_to(report.stacks, stack_json)},
          {"verdict",
           {{"transport", name_of(verdict.transport)},
            {"ports", verdict.ports},
            {"through", verdict.through},
            {"why", verdict.why},
            {"summary", report.conclusion},
            {"decisions", map_to(verdict.decisions, decision_json)}}},
          {"routes", map_to(verdict.routes, route_json)},
          {"findings", map_to(report.findings, finding_json)},
          {"ports", map_to(report.ports, port_json)},
          {"remarks", report.remarks}};
}

Json flow_json(const Flow& flow) {
  const Activity& process = flow.process;
  return {{"job", process.job},
          {"pid", process.pid},
          {"rank", or_null(process.rank)},
          {"program", process.program},
          {"transport", name_of(flow.carrier)},
          {"confidence", name_of(flow.confidence)},
          {"over", flow.via},
          {"open_ports", process.open_ports},
          {"bytes_per_second", or_null(flow.bytes_per_second)},
          {"packets_per_second", or_null(flow.packets_per_second)}};
}

Json trial_json(const Ping& ping, const Trial& trial) {
  const auto end_json = [](const LinkEnd& end) {
    return Json{{"port", end.name()}, {"gid", end.gid}, {"address", end.address}};
  };
  const auto& failure = trial.failure;
  return {{"scheme", name_of(trial.scheme)},
          {"near", end_json(trial.ports.near)},
          {"far", end_json(trial.ports.far)},
          {"works", !failure},
          {"failure", failure ? Json{{"host", ping.nodes[failure->side].host.name},
                                     {"stage", name_of(failure->stage)},
                                     {"step", failure->step},
                                     {"errno", failure->error},
                                     {"status", failure->status}}
                              : Json()},
          {"remark", trial.remark}};
}

Json latency_json(const Latency& latency) {
  return {{"bytes", latency.bytes}, {"min_us", latency.least}, {"median_us", latency.median}, {"p99_us", latency.p99}};
}

Json speed_json(const Speed& speed) {
  return {{"over", speed.over},
          {"latency", latency_json(speed.latency)},
          {"gbps", speed.gbps},
          {"link_gbps", or_null(speed.link_gbps)},
          {"sweep", map_to(speed.sweep, latency_json)}};
}

Json group_json(const NodeGroup& group) {
  return {{"value", group.value}, {"hosts", fold_hosts(group.hosts)}, {"count", group.hosts.size()}};
}

Json pair_json(const PairResult& pair) {
  return {{"near", pair.hosts.near},
          {"far", pair.hosts.far},
          {"round", pair.round},
          {"state", name_of(pair.state)},
          {"why", pair.why},
          {"speed", pair.speed ? speed_json(*pair.speed) : Json()},
          {"rails", map_to(pair.rails, speed_json)}};
}

Json change_json(const Change& change) {
  return {{"hosts", fold_hosts(change.hosts)}, {"what", change.what},     {"before", or_null(change.before)},
          {"after", or_null(change.after)},    {"source", change.source}, {"findings", change.findings}};
}

Json repair_json(const Repair& repair) {
  const auto file_json = [](const FileChange& file) {
    return Json{{"path", file.path}, {"new", !file.before}, {"diff", join(diff_lines(file), "\n") + "\n"}};
  };
  const auto mode_json = [](const ModeChange& mode) {
    return Json{{"path", mode.path},
                {"before", fmt::format("{:04o}", mode.before)},
                {"after", fmt::format("{:04o}", mode.after)}};
  };
  return {{"id", repair.finding.id},
          {"summary", repair.finding.summary},
          {"state", name_of(repair.state)},
          {"reason", repair.reason},
          {"files", map_to(repair.files, file_json)},
          {"modes", map_to(repair.modes, mode_json)},
          {"commands", repair.commands},
          {"left", fix_json(repair.left)}};
}

// All ASCII, so that no control character from a log reaches a terminal.
std::string document(const Json& members) {
  Json whole{{"schema", 1}};
  whole.update(members);
  return whole.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string as_json(const Report& report) {
  return document(report_json(report));
}

std::string as_json(const std::vector<Resolved>& settings, const Report& report) {
  const auto resolved_json = [](const Resolved& setting) {
    Json json = setting_json(setting);
    json["overrides"] = map_to(setting.overrides, setting_json);
    return json;
  };
  return document({{"params", map_to(settings, resolved_json)},
                   {"stacks", map_to(report.stacks, stack_json)},
                   {"findings", map_to(report.findings, finding_json)}});
}

std::string as_json(const Plan& plan, const Report& cause) {
  Json variables = Json::object();
  Strings unset;
  for (const auto& [name, value, where] : plan.variables)
    value ? void(variables[name] = *value) : unset.push_back(name);
  return document({{"ports", plan.ports},
                   {"env", variables},
                   {"unset", unset},
                   {"raises_memlock", plan.memlock.has_value()},
                   {"notes", plan.notes},
                   {"doubt", plan.doubt},
                   {"findings", map_to(cause.findings, finding_json)}});
}

std::string as_json(const std::vector<NodeTraffic>& nodes, const Report& report) {
  Json json = report_json(report);
  Json& processes = json["processes"] = Json::array();
  for (const NodeTraffic& node : nodes) {
    for (const Flow& flow : node.flows) processes.emplace_back(flow_json(flow))["host"] = node.host;
  }
  return document(json);
}

std::string as_json(const WatchReport& watch) {
  Json json = report_json(watch.report);
  json.update({{"nodes", fold_hosts(watch.hosts)}, {"seconds", watch.seconds}, {"exit_status", watch.status}});
  json["traffic"] = map_to(watch.usages, [](const Usage& usage) {
    return Json{{"transport", name_of(usage.carrier)},
                {"over", usage.via},
                {"hosts", fold_hosts(usage.hosts)},
                {"packets", usage.packets},
                {"bytes", usage.bytes > 0 || usage.packets == 0 ? Json(usage.bytes) : Json()},
                {"shared", usage.is_shared}};
  });
  return document(json);
}

std::string as_json(const HistoryReport& history) {
  Json json = report_json(history.report);
  json["tcp_jobs"] = map_to(history.tcp_jobs, [](const TcpJob& tcp) {
    const Blame cause = tcp.job.cause.value_or(Blame{});
    return Json{{"job", tcp.job.id},
                {"user", tcp.job.user},
                {"hosts", fold_hosts(tcp.hosts)},
                {"node_hours", tcp.node_hours},
                {"from", utc_time(tcp.period.from)},
                {"to", utc_time(tcp.period.to)},
                {"over", tcp.job.over},
                {"cause", cause.id},
                {"summary", cause.summary},
                {"setting", cause.setting}};
  });
  return document(json);
}

std::string as_json(const Ping& ping, const Report& report) {
  Json json = report_json(report);
  json["peer"] = ping.nodes.far.host.name;
  json["trials"] = map_to(ping.trials, [&](const Trial& trial) { return trial_json(ping, trial); });
  json["speeds"] = map_to(ping.speeds, speed_json);
  return document(json);
}

std::string as_json(const ClusterReport& cluster) {
  Json json = report_json(cluster.report);
  json["bad"] = fold_for_slurm(cluster.bad);
  json["nodes"] = map_to(cluster.nodes, [](const NodeRow& node) {
    return Json{{"host", node.host}, {"state", name_of(node.state)}, {"transport", name_of(node.transport)}};
  });
  json["kinds"] = map_to(cluster.kinds, group_json);
  json["differences"] = map_to(cluster.differences, [](const Difference& one) {
    return Json{{"kind", one.kind}, {"what", one.what}, {"groups", map_to(one.groups, group_json)}};
  });
  json["not_checked"] = map_to(cluster.not_checked, group_json);
  json["pairs"] = map_to(cluster.pairs, pair_json);
  return document(json);
}

std::string as_json(const FabricReport& fabric) {
  Json json = report_json(fabric.report);
  json["fabric"] = {
      {"hosts", fabric.adapters},    {"switches", fabric.switches.size()},
      {"links", fabric.links},       {"levels", fabric.switches.empty() ? 0 : fabric.switches.back().level},
      {"managers", fabric.managers}, {"whole", fabric.is_whole}};
  return document(json);
}

std::string as_json(const LaunchPlan& plan) {
  return document({{"hosts", fold_hosts(plan.hosts)},
                   {"for_slurm", fold_for_slurm(plan.hosts)},
                   {"nodes", plan.hosts},
                   {"command", plan.command}});
}

std::string as_json(const Comparison& comparison) {
  Json json{{"changes", map_to(comparison.changes, change_json)}};
  json.update(report_json(comparison.report));
  json["cleared"] = map_to(comparison.cleared, finding_json);
  json["not_compared"] = fold_hosts(comparison.not_compared);
  return document(json);
}

std::string as_json(const Repairs& repairs, const Report& report) {
  Json json{{"repairs", map_to(repairs, repair_json)}};
  json.update(report_json(report));
  return document(json);
}

std::string as_json(const Repair& repair) {
  Json json = repair_json(repair);
  json["finding"] = finding_json(repair.finding);
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string as_json(const ClusterFix& fix) {
  Json json = report_json(fix.report);
  Json& repairs = json["repairs"] = Json::array();
  Json findings = Json::array();
  for (const auto& [item, hosts] : fix.items) {
    // A node's answer is only data, and may be nested without end.
    const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) { return depth < 16; };
    Json one = Json::parse(item.json, is_shallow, false);
    if (!one.is_object()) continue;
    if (one["finding"].is_object() && item.state != RepairState::cleared)
      findings.emplace_back(one["finding"])
          .update({{"hosts", fold_hosts(hosts)}, {"severity", name_of(item.severity)}});
    one.erase("finding");
    one.erase("schema");
    one["hosts"] = fold_hosts(hosts);
    repairs.push_back(one);
  }
  json["findings"] = findings;
  json["tried_first"] = fold_hosts(fix.tried_first);
  Json nodes = Json::array();
  for (const auto& [text, hosts] : fix.outcomes) {
    for (const std::string& host : hosts) nodes.push_back({{"host", host}, {"outcome", text}});
  }
  json["nodes"] = nodes;
  return document(json);
}

std::string as_json(const Undone& undone) {
  return document({{"restored", undone.restored}, {"kept", undone.kept}, {"remarks", undone.remarks}});
}

std::string as_json(const std::vector<RulePage>& pages) {
  return document({{"rules", map_to(pages, [](const RulePage& page) {
                      return Json{
                          {"id", page.id}, {"scope", name_of(page.scope)}, {"title", page.title}, {"text", page.text}};
                    })}});
}

}  // namespace ibdoctor::report
