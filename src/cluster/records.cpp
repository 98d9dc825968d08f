#include "cluster/records.hpp"

#include <cstring>

#include "util/error.hpp"
#include "util/parallel.hpp"

namespace ibdoctor::cluster {
namespace {

constexpr const char* k_usual_folder = "/var/lib/ibdoctor/history";
constexpr std::string_view k_ending = ".jsonl";
constexpr size_t k_largest_history = size_t{16} << 20U;

}  // namespace

Records::Records(sys::Tree tree, const Site& site)
    : m_tree(std::move(tree)), m_folder(site.history.empty() ? k_usual_folder : site.history) {}

std::string Records::path_of(const std::string& host) const {
  return fmt::format("{}/{}{}", m_folder, host.empty() ? "localhost" : base_name(host), k_ending);
}

Strings Records::hosts() const {
  sys::Tree tree = m_tree;
  const Strings paths = tree.files_in(m_folder, k_ending);
  if (tree.failures().contains(m_folder))
    throw Error("cannot read {}: {}", m_folder, std::strerror(tree.failures().at(m_folder)));
  return map_to(paths,
                [](const std::string& path) { return base_name(path.substr(0, path.size() - k_ending.size())); });
}

void Records::add(const Sample& sample) const {
  const std::string path = path_of(sample.host);
  // The links of a tree must not lead out of it.
  sys::append_line(m_tree.live() ? path : m_tree.root() + m_tree.resolve(path).value_or(path), to_record(sample),
                   k_largest_history);
}

Strings Records::read(const std::string& host, judge::Timeline& timeline) const {
  const std::string path = path_of(host);
  std::string text;
  errno = EINVAL;  // for something other than a file
  const sys::Descriptor file = m_tree.open_plain(path);
  const int error = file ? sys::read_all(file.get(), text, 4 * k_largest_history) : errno;
  if (error != 0) return {fmt::format("{} could not be read: {}.", path, std::strerror(error))};
  size_t damaged = 0;
  size_t newer = 0;
  for (const std::string_view line : lines_of(text)) {
    if (trim(line).empty()) continue;
    try {
      Sample sample = from_record(line);
      sample.schema > k_history_schema ? void(++newer) : timeline.add(std::move(sample));
    } catch (const Error&) {
      ++damaged;
    }
  }
  Strings remarks;
  if (damaged > 0) remarks.push_back(fmt::format("Skipped {} of {}.", counted(damaged, "damaged line"), path));
  if (newer > 0)
    remarks.push_back(fmt::format("Skipped {} of {}, from a newer ibdoctor.", counted(newer, "record"), path));
  return remarks;
}

std::vector<NodeHistory> Records::histories(const Strings& hosts, const judge::HistoryQuery& query) const {
  // Each thread holds one whole file.
  constexpr size_t k_most_threads = 4;
  return in_parallel(hosts.size(), std::min(computing_threads(), k_most_threads), [&](size_t index) {
    judge::Timeline timeline(query);
    const Strings remarks = read(hosts[index], timeline);
    NodeHistory history = timeline.result();
    history.host = hosts[index];
    history.remarks = remarks;
    return history;
  });
}

}  // namespace ibdoctor::cluster
