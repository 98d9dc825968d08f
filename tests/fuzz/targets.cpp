// libFuzzer's entry, for the target that $FUZZ_TARGET names. Each takes its input as far as a command would, so that
// the rules and the reports meet whatever a parser lets through. An Error is a clean refusal.
#include <sys/socket.h>

#include <filesystem>

#include "cluster/frames.hpp"
#include "cluster/nodes.hpp"
#include "collect/collect.hpp"
#include "collect/site_file.hpp"
#include "fabric/dumps.hpp"
#include "judge/check.hpp"
#include "judge/cluster.hpp"
#include "judge/compare.hpp"
#include "judge/explain.hpp"
#include "judge/fabric.hpp"
#include "judge/history.hpp"
#include "judge/ping.hpp"
#include "judge/repairs.hpp"
#include "launch/containers.hpp"
#include "launch/follow.hpp"
#include "logs/scanner.hpp"
#include "model/messages.hpp"
#include "model/node_set.hpp"
#include "model/redact.hpp"
#include "model/snapshot.hpp"
#include "repair/journal.hpp"
#include "repair/plan.hpp"
#include "report/emit.hpp"
#include "report/fabric.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/monitoring.hpp"
#include "report/repairs.hpp"
#include "report/traffic.hpp"
#include "stacks/catalog.hpp"
#include "stacks/launch_line.hpp"
#include "stacks/plan.hpp"
#include "stacks/predict.hpp"
#include "util/error.hpp"
#include "verbs/ping/session.hpp"

namespace ibdoctor {
namespace {

void render(const Report& report) {
  report::as_text(report, report::Colour::on);
  report::as_json(report);
  report::as_nagios(report);
  report::as_prometheus(report);
}

void judge_and_plan(Node node) {
  render(judge::check(node));
  stacks::make_plan(node, {});
}

std::string scratch_path(const std::string& name) {
  const std::filesystem::path path = fmt::format("{}/{}", std::getenv("FUZZ_SCRATCH"), name);
  std::filesystem::create_directories(path.parent_path());
  return path;
}

const Node& sample_node() {
  static const Node k_node = [] {
    const std::string path = IBDOCTOR_SOURCE_DIR "/examples/slurm-memlock.json";
    Node node = from_snapshot(sys::read_named_file(path, k_largest_snapshot), path);
    node.job.subject.memlock = {k_unlimited, k_unlimited};
    node.job.stacks = stacks::assumed_stacks({"openmpi@4.1.4", "ucx@1.13.1", "nccl"});
    return node;
  }();
  return k_node;
}

void fuzz_log(const std::string& input) {
  static const logs::Vocabulary k_vocabulary(logs::built_in_signatures());
  logs::Scanner scanner(k_vocabulary);
  scanner.begin_file("log");
  scanner.feed(std::string_view(input).substr(0, input.size() / 2));
  scanner.feed(std::string_view(input).substr(input.size() / 2));
  scanner.end_file();
  render(judge::explain(scanner.reading(), {}));
}

void fuzz_parameters(const std::string& input) {
  Node node = sample_node();
  for (const Stack& stack : node.job.stacks) {
    const auto files =
        stacks::type_of(stack).configuration.files(stack, stacks::Settings(sample_node().job), {"/home", "/"});
    append(node.job.file_settings, files.front().parse(input, "file"));
  }
  node.job.launch_settings = settings_in(stacks::parse_launch_line(split(lines_of(input + " \n").front()), "line"));
  judge_and_plan(node);
}

void fuzz_script(const std::string& input) {
  const auto loads_stack = [](const launch::Start& start) { return start.line.rest.size() == 1; };
  for (const launch::Start& start : launch::follow({}, {}, {"sh", "-c", input}, loads_stack)) {
    Node node = sample_node();
    launch::apply_limits(start, node.job);
    if (start.container) launch::see_from_container({}, start, false, node);
  }
}

void fuzz_site_file(const std::string& input) {
  Node node = sample_node();
  node.site = collect::parse_site_file(input, "site", node.host.name);
  judge_and_plan(node);
}

void fuzz_signatures(const std::string& input) {
  logs::parse_signatures(input, "signatures", logs::verify_patterns);
}

void fuzz_node_set(const std::string& input) {
  // A million names are allowed, and would only slow the search.
  if (std::ranges::count_if(input, [](unsigned char letter) { return std::isdigit(letter) != 0; }) > 8) return;
  sys::write_named_file(scratch_path("hosts"), input);
  const Strings hosts = input.starts_with('#') ? cluster::nodes_in_file(scratch_path("hosts")) : expand_hosts(input);
  fold_for_slurm(hosts);
  fold_hosts(hosts);
}

void fuzz_snapshot(const std::string& input) {
  Node node = from_snapshot(input, "snapshot");
  judge_and_plan(node);
  report::as_json(judge::compare_nodes(sample_node(), node));
  redact(node);
}

void fuzz_cluster_messages(const std::string& input) {
  cluster::FrameReader reader;
  for (const std::string_view line : lines_of(input)) {
    for (const cluster::Packed& message : reader.take(line)) message.unpack();
  }
  Ping ping = from_message<Ping>(input);
  render(judge::judge_ping(ping, {}));
}

// The far end, to which the input is all that the near end says. Its pairs name no adapter that exists.
void fuzz_ping(const std::string& input) {
  std::array<int, 2> ends{};
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
  const sys::Descriptor near(ends[0]);
  send(near.get(), input.data(), input.size(), MSG_DONTWAIT);
  shutdown(near.get(), SHUT_WR);
  verbs::Partner partner(sys::Socket(sys::Descriptor{ends[1]}), Side::far);
  Ping ping;
  verbs::take_part(partner, {[] { return Node{}; }, [](Node&) {}}, ping);
}

void fuzz_journal(const std::string& input) {
  const std::string text = to_text(journal_in(input));
  if (to_text(journal_in(text)) != text) std::abort();
}

void fuzz_fabric(const std::string& input) {
  auto subnet = is_saved_subnet(input) ? from_saved_subnet(input, "input") : fabric::read_dumps({input});
  if (!subnet) {
    Subnet named{.devices = {{.guid = guid_text(0x2c90300000001)}}};
    fabric::apply_name_map(input, "input", named);
    return;
  }
  const FabricReport judged = judge::judge_fabric(*subnet, {});
  report::as_text(judged, report::Colour::on);
  report::as_json(judged);
  report::as_html(judged);
  report::as_topology(judged);
  report::as_prometheus(judged);
  judge::compare_fabrics(*subnet, from_saved_subnet(to_saved_subnet(*subnet), "saved"), {});
}

void fuzz_history(const std::string& input) {
  judge::Timeline timeline;
  for (const std::string_view line : lines_of(input)) timeline.add(from_record(line));
  const HistoryReport judged = judge::judge_history({timeline.result()}, {}, {});
  report::as_text(judged, report::Colour::on);
  report::as_json(judged);
  parse_time(input, 0);
}

// The input's parts, between form feeds, are a system's files.
void fuzz_system_files(const std::string& input) {
  static const Strings k_paths = split(
      "etc/security/limits.conf etc/udev/rules.d/a.rules etc/modprobe.d/a.conf usr/lib/systemd/system/slurmd.service "
      "etc/init.d/lsf etc/slurm/slurm.conf etc/passwd etc/group etc/os-release etc/ssh/sshd_config proc/modules "
      "proc/7/status proc/7/limits proc/7/cgroup etc/ld.so.conf var/lib/dpkg/status");
  std::string_view rest = input;
  for (const std::string& path : k_paths) {
    sys::write_named_file(scratch_path(path), cut(rest, "\f").first);
    rest = cut(rest, "\f").second;
  }
  sys::Tree tree(scratch_path(""));
  collect::Request request;
  request.groups.insert({collect::Group::starters, collect::Group::packages});
  const Node node = collect::gather(tree, request);
  const Repairs repairs = repair::plan(tree, judge::wanted_repairs(node, advice::Reach::installation), {true, true});
  report::as_text(repairs, {}, report::Colour::off);
  report::as_shell_script(repairs, "");
  report::as_playbook(repairs, "");
}

}  // namespace
}  // namespace ibdoctor

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size) {
  using namespace ibdoctor;
  static const auto k_target =
      std::map<std::string, void (*)(const std::string&)>{
          {"log", fuzz_log},
          {"paste", fuzz_log},
          {"parameters", fuzz_parameters},
          {"script", fuzz_script},
          {"site-file", fuzz_site_file},
          {"signatures", fuzz_signatures},
          {"node-set", fuzz_node_set},
          {"snapshot", fuzz_snapshot},
          {"cluster-messages", fuzz_cluster_messages},
          {"ping", fuzz_ping},
          {"fabric", fuzz_fabric},
          {"history", fuzz_history},
          {"journal", fuzz_journal},
          {"system-files", fuzz_system_files},
      }
          .at(std::getenv("FUZZ_TARGET"));
  try {
    k_target(std::string(data, data + size));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
