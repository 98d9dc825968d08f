#include "report/cluster.hpp"

#include <iostream>

#include "cli/nodes.hpp"
#include "cli/progress.hpp"
#include "cluster/pings.hpp"
#include "cluster/survey.hpp"
#include "collect/site_file.hpp"
#include "model/node_set.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/monitoring.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

constexpr size_t k_most_for_all_pairs = 128;

void ask_before_ping(const Options& options, const Strings& hosts) {
  if (options.all && hosts.size() > k_most_for_all_pairs)
    throw Error("--all-pairs takes at most {} nodes", k_most_for_all_pairs);
  const Strings foreign = beyond_allocation(hosts);
  if (options.yes || foreign.empty()) return;
  const std::string concern =
      fmt::format("--ping loads the fabric at {}, outside your allocation", counted(foreign.size(), "node"));
  if (isatty(STDIN_FILENO) == 0) throw Error("{}; add --yes to go on", concern);
  fmt::print(stderr, "{}. Go on? [y/N] ", concern);
  std::string reply;
  std::getline(std::cin, reply);
  if (!is_one_of(lower(trim(reply)), {"y", "yes"})) throw Error("nothing was run");
}

judge::ClusterSurvey survey_live(const Options& options, cluster::Launcher& launcher, const Strings& hosts) {
  const cluster::Adjust adjust = adjustments(options);
  if (options.ping && !launcher.takes_hosts()) throw Error("--ping needs a launcher with {{host}} or {{hosts}}");
  if (options.ping) ask_before_ping(options, hosts);
  const cluster::Saver saver(options.save, options.redact ? std::optional(redact_key_for(options)) : std::nullopt);
  const cluster::Gathered gathered = gather_from(launcher, hosts, snapshot_arguments(options), options);
  judge::ClusterSurvey survey = cluster::survey_answers(gathered, saver, adjust);
  if (options.ping) {
    Progress progress;
    cluster::Pinged pinged = cluster::ping_nodes(
        launcher, survey.profiles, options.all ? cluster::Coverage::all_pairs : cluster::Coverage::few_rounds,
        options.fabric.empty() ? Strings{} : Strings{"--fabric", options.fabric},
        [&](const std::string& text) { progress.show(text); });
    survey.pairs = std::move(pinged.results);
    saver.save(std::move(pinged.measured));
    if (survey.pairs.empty())
      survey.remarks.emplace_back("Nothing was pinged: no two nodes have a usable port on one network.");
  }
  return survey;
}

// For the rules that judge the nodes together.
Strings ignored_everywhere(const Options& options) {
  const bool has_own = options.from.empty() && sys::Tree().exists(collect::k_site_file);
  const std::string path = options.config.empty() && has_own ? collect::k_site_file : options.config;
  return ignored_rules(options, path.empty() ? Site{} : collect::read_site_file(path, ""));
}

int deliver(const ClusterReport& cluster, const Options& options) {
  print(options.format == "json"         ? report::as_json(cluster)
        : options.format == "html"       ? report::as_html(cluster)
        : options.format == "prometheus" ? report::as_prometheus(cluster)
                                         : report::as_text(cluster, colour_of_output()));
  const bool is_blind =
      std::ranges::all_of(cluster.nodes, [](const NodeRow& node) { return node.state == NodeState::not_checked; });
  return is_blind ? k_could_not_run : status_of(cluster.report);
}

}  // namespace

int check_cluster(const Options& options) {
  const Strings ignored = ignored_everywhere(options);
  const auto detail = options.format == "html" ? judge::Detail::with_ports : judge::Detail::plain;
  if (!options.from.empty())
    return deliver(judge::judge_cluster(cluster::survey_folder(options.from, adjustments(options)), ignored, detail),
                   options);

  cluster::Launcher launcher = launcher_for(options, cluster::Launcher::usual_choice());
  const Strings hosts = chosen_nodes(options, launcher);
  if (options.dry_run) {
    const Strings first(hosts.begin(),
                        hosts.begin() + static_cast<std::ptrdiff_t>(std::min(hosts.size(), launcher.most_hosts())));
    const LaunchPlan plan{hosts, launcher.command(first, snapshot_arguments(options))};
    print(options.format == "json" ? report::as_json(plan)
                                   : fmt::format("# {}: {}\n{}\n", counted(hosts.size(), "node"), fold_hosts(hosts),
                                                 shell_line(plan.command)));
    return 0;
  }
  ClusterReport report = judge::judge_cluster(survey_live(options, launcher, hosts), ignored, detail);
  report.report.context.push_back("through " + base_name(launcher.name()));
  return deliver(report, options);
}

}  // namespace ibdoctor::cli
