#include "judge/explain.hpp"

#include <unistd.h>

#include <filesystem>

#include "cli/common.hpp"
#include "cli/nodes.hpp"
#include "cli/progress.hpp"
#include "cli/traffic.hpp"
#include "cluster/survey.hpp"
#include "collect/site_file.hpp"
#include "fabric/dumps.hpp"
#include "judge/fabric.hpp"
#include "judge/scorer.hpp"
#include "logs/scanner.hpp"
#include "stacks/predict.hpp"
#include "sys/file.hpp"
#include "sys/stream.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {

namespace {

void verify(const logs::Signature& signature) {
  logs::verify_patterns(signature);
  const std::string& event = signature.symptom.event;
  if (const Strings known = judge::known_events(); !event.empty() && !contains(known, event)) {
    const auto guess = nearest(event, known);
    throw Error("there is no event '{}'{}", event, guess ? "; did you mean " + *guess + "?" : "");
  }
  for (const Cause& cause : signature.symptom.causes) {
    if (rule_named(cause.rule).suspect == nullptr) throw Error("no log can show {}", cause.rule);
  }
}

// The site's come first, so that they win over a built-in one for the same message.
std::vector<logs::Signature> all_signatures(const Options& options) {
  constexpr size_t k_largest_file = size_t{4} << 20U;
  Strings paths = options.signatures;
  append(paths, sys::Tree().files_in("/etc/ibdoctor.d", ".toml"));
  std::vector<logs::Signature> signatures;
  for (const std::string& path : paths)
    append(signatures, logs::parse_signatures(sys::read_named_file(path, k_largest_file), path, verify));
  const Strings own = map_to(signatures, [](const logs::Signature& signature) { return signature.symptom.signature; });
  for (logs::Signature& signature : logs::built_in_signatures()) {
    if (!contains(own, signature.symptom.signature)) signatures.push_back(std::move(signature));
  }
  return signatures;
}

// The beginnings of those inputs that may hold a dump of a fabric. A larger one is for `fabric --from`.
using Pastes = Strings;
constexpr size_t k_largest_paste = size_t{8} << 20U;

// False if it held nothing.
bool scan(const std::string& path, logs::Scanner& scanner, Pastes& pastes, Strings& remarks) {
  constexpr std::uint64_t k_step = 64U << 20U;
  const std::string name = path == "-" ? "standard input" : path;
  Progress progress;
  std::uint64_t read = 0;
  bool has_dump = false;
  scanner.begin_file(name);
  const bool is_whole = sys::read_stream(path, [&](std::string_view piece) {
    scanner.feed(piece);
    if (read < k_largest_paste && (has_dump || fabric::may_hold_dump(piece))) {
      (std::exchange(has_dump, true) ? pastes.back() : pastes.emplace_back()) += piece;
    }
    read += piece.size();
    if (read % k_step < piece.size()) progress.show(fmt::format("{}: {} read", name, in_bytes(read)));
  });
  if (!is_whole) remarks.push_back(fmt::format("{} is cut off; all before the cut was read.", name));
  return scanner.end_file();
}

// The plain files in a folder and below it.
Strings logs_in(const std::string& folder) {
  Strings paths;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (std::error_code broken_link; entry->is_regular_file(broken_link)) paths.push_back(entry->path());
  }
  if (error) throw Error("cannot read {}: {}", folder, error.message());
  if (paths.empty()) throw Error("{} holds no file", folder);
  return paths;
}

// Returns remarks on what could not be read. Only in a folder may a file be something other than a log.
Strings scan_all(const Strings& operands, logs::Scanner& scanner, Pastes& pastes, bool may_be_empty) {
  std::map<std::string, bool> is_named;  // by path, so that the operands' order makes no difference
  for (const std::string& operand : operands) {
    if (std::error_code absent; operand == "-" || !std::filesystem::is_directory(operand, absent)) {
      is_named[operand] = true;
    } else {
      for (const std::string& path : logs_in(operand)) is_named.emplace(path, false);
    }
  }
  Strings remarks;
  Strings empty;
  Strings refusals;
  for (const auto& [path, was_named] : is_named) {
    try {
      if (!scan(path, scanner, pastes, remarks)) empty.push_back(path == "-" ? "standard input" : path);
    } catch (const Error& error) {
      if (was_named) throw;
      scanner.end_file();
      refusals.emplace_back(error.what());
    }
  }
  const std::string nothing = fmt::format("{} {} empty", in_words(empty), empty.size() == 1 ? "is" : "are");
  if (empty.size() + refusals.size() == is_named.size() && !may_be_empty)
    throw Error("{}", refusals.empty() ? nothing : refusals.front());
  if (!empty.empty()) remarks.push_back(nothing + ".");
  if (!refusals.empty())
    remarks.push_back(fmt::format("Skipped {}: {}.", counted(refusals.size(), "file"), in_words(refusals)));
  return remarks;
}

// A log can be explained without records.
std::optional<Report> past_of_job(const Options& options, Strings& remarks) try {
  return options.job.empty() ? std::nullopt : std::optional(recall(options).report);
} catch (const Error& error) {
  if (options.operands.empty()) throw;
  remarks.push_back(fmt::format("The job's history is unknown: {}.", trim(error.what(), ".")));
  return std::nullopt;
}

// From a folder of snapshots, those of the hosts that the log names.
std::vector<Node> nodes_of_log(const Reading& reading, const Options& options, Strings& remarks) {
  constexpr size_t k_most_unnamed_nodes = 256;
  std::set<std::string> hosts;
  for (const Symptom& symptom : reading.symptoms) hosts.insert(symptom.hosts.begin(), symptom.hosts.end());
  std::vector<Node> nodes = cluster::nodes_in_folder(options.from, {hosts.begin(), hosts.end()},
                                                     redact_key_for(options), k_most_unnamed_nodes, remarks);
  std::ranges::for_each(nodes, adjustments(options));
  return nodes;
}

}  // namespace

int explain(const Options& options) {
  std::error_code absent;
  const bool has_folder = std::filesystem::is_directory(options.from, absent);
  const bool has_node = options.here || !options.root.empty() || (!options.from.empty() && !has_folder);
  std::vector<Node> nodes = has_node ? std::vector{load_node(options)} : std::vector<Node>{};
  const Site site = has_node                 ? nodes.front().site
                    : options.config.empty() ? Site{}
                                             : collect::read_site_file(options.config, "");
  const Strings ignored = ignored_rules(options, site);
  Strings remarks;
  const auto past = past_of_job(options, remarks);
  if (options.operands.empty() && isatty(STDIN_FILENO) != 0) {
    if (past) return deliver(*past, options);
    fmt::print(stderr, "Paste the log, then press Ctrl-D.\n");
  }

  const logs::Vocabulary vocabulary(all_signatures(options));
  logs::Scanner scanner(vocabulary);
  Pastes pastes;
  append(remarks,
         scan_all(options.operands.empty() ? Strings{"-"} : options.operands, scanner, pastes, past.has_value()));
  Reading reading = scanner.reading();
  if (!options.stacks.empty()) reading.stacks = stacks::assumed_stacks(options.stacks);
  if (has_folder) nodes = nodes_of_log(reading, options, remarks);
  Report report = judge::explain(std::move(reading), nodes, ignored);
  if (const auto subnet = pastes.empty() ? std::nullopt : fabric::read_dumps({pastes.begin(), pastes.end()}))
    judge::add_fabric(judge::judge_fabric(*subnet, ignored), report);
  if (past) judge::add_history(*past, report);
  report.is_brief = !options.verbose;
  append(report.remarks, remarks);
  append(report.remarks, scanner.limits_reached());
  return deliver(report, options);
}

}  // namespace ibdoctor::cli
