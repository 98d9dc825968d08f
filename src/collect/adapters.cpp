#include "collect/adapters.hpp"

#include <cstring>

#include <fmt/format.h>

#include "collect/adapter_files.hpp"
#include "model/snapshot.hpp"
#include "stacks/settings.hpp"
#include "sys/worker.hpp"

namespace ibdoctor::collect {
namespace {

constexpr std::chrono::seconds k_read_patience{2};
constexpr size_t k_reading_attempts = 3;

struct AdapterJob {
  Adapter adapter;
  Strings hung{};
  bool done = false;
};

// One hanging file costs one fact. After a second, the driver is taken to be stuck and is left alone.
bool is_worth_reading(const AdapterJob& job, const std::string& path) {
  return job.hung.size() < 2 && !contains(job.hung, path);
}

// Runs in a child, whose answer travels as the snapshot of a node with this one adapter.
std::string read_guarded(sys::Tree tree, const AdapterJob& job, const TableReach& reach,
                         const sys::Announce& announce) {
  tree.failures().clear();
  tree.guard([&](const std::string& path) {
    announce(path);
    return is_worth_reading(job, path);
  });
  Node part{.adapters = std::vector{read_adapter(tree, job.adapter, reach)}};
  for (const auto& [path, error] : tree.failures()) {
    // Drivers list attributes that they do not implement, and those of empty GID slots.
    if (error != EINVAL && error != EOPNOTSUPP && error != ENODATA) part.gaps.push_back({path, std::strerror(error)});
  }
  return to_snapshot(part);
}

void attempt_reading(const sys::Tree& tree, std::vector<AdapterJob>& jobs, const TableReach& reach, Node& node) {
  std::vector<AdapterJob*> open;
  std::vector<sys::Work> work;
  for (AdapterJob& job : jobs) {
    if (job.done) continue;
    open.push_back(&job);
    work.emplace_back([&](const sys::Announce& announce) { return read_guarded(tree, job, reach, announce); });
  }
  auto next = open.begin();
  for (const sys::Outcome& outcome : sys::isolate(work, k_read_patience)) {
    AdapterJob& job = **next++;
    job.done = outcome.ending == sys::Ending::finished;
    if (job.done) {
      const Node part = from_snapshot(outcome.output, job.adapter.name);
      job.adapter = part.adapters->front();
      append(node.gaps, part.gaps);
    } else {
      const bool hung = outcome.ending == sys::Ending::hung;
      job.hung.push_back(outcome.last_step);
      node.gaps.push_back({outcome.last_step, hung ? "no answer within 2 s" : strsignal(outcome.signal), hung});
    }
  }
}

// The kernel fills tables from the front. Holes appear where another network namespace owns the slots.
bool needs_whole_tables(const sys::Tree& tree, const Node& node) {
  const auto names_far_slot = [](const Setting& setting) {
    return has(lower(setting.name), "gid_i") && leading_number(setting.value) >= k_empty_slots_at_end;
  };
  return !tree.live() || !node.subject.container.empty() ||
         std::ranges::any_of(stacks::Settings(node).all(), names_far_slot);
}

}  // namespace

void read_adapters(sys::Tree& tree, Node& node, Depth depth) {
  const std::string folder = "/sys/class/infiniband";
  if (!tree.files_in("/sys/class/cxi").empty()) node.other_fabrics.emplace_back("Slingshot");
  const auto names = tree.list(folder);
  if (!tree.exists("/sys/class") || tree.failures().contains(folder)) return;

  if (!names && !tree.live() && tree.exists("/dev/infiniband/uverbs0")) return;  // it exists, but was not captured

  std::vector<AdapterJob> jobs;
  for (const std::string& name : or_none(names)) {
    // Xeon Phi's bridge to its host poses as an adapter.
    if (!name.starts_with("scif")) jobs.push_back({{.name = name, .source = fmt::format("{}/{}", folder, name)}});
  }
  const TableReach reach{.counters = depth == Depth::counters, .whole_tables = needs_whole_tables(tree, node)};
  for (size_t attempt = 0; attempt < k_reading_attempts; ++attempt) attempt_reading(tree, jobs, reach, node);
  node.adapters = map_to(jobs, &AdapterJob::adapter);

  for (const std::string& path : tree.files_in("/sys/class/infiniband_verbs")) {
    if (Adapter* adapter = named(*node.adapters, tree.value(path + "/ibdev"))) adapter->verbs_node = base_name(path);
  }
}

}  // namespace ibdoctor::collect
