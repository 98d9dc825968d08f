#include "cluster/folder.hpp"

#include <filesystem>

#include "model/snapshot.hpp"
#include "sys/tree.hpp"
#include "util/error.hpp"

namespace ibdoctor::cluster {
namespace {

Folder list_folder(const std::string& folder) {
  constexpr size_t k_longest_reason = size_t{1} << 20U;
  sys::Tree tree;
  if (!tree.list(folder)) throw Error("{} is no folder that can be read", folder);
  Folder found;
  for (const std::string& path : tree.files_in(folder)) {
    const std::string ending = lower(path.substr(path.rfind('.') + 1));
    if (ending == "json") found.snapshots.push_back(path);
    if (const auto state = from_name<NodeState>(ending); state >= NodeState::unreachable)
      found.silences.push_back(
          {host_of_file(path), *state, std::string(trim(sys::read_named_file(path, k_longest_reason)))});
  }
  return found;
}

std::string file_in(const std::string& folder, const std::string& host, std::string_view ending) {
  return fmt::format("{}/{}.{}", folder, base_name(host), ending);
}

}  // namespace

void make_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK) != 0)
    throw Error("cannot write to {}: {}", folder, error ? error.message() : std::strerror(errno));
  if (const Folder found = list_folder(folder); !found.snapshots.empty() || !found.silences.empty())
    throw Error("{} holds snapshots already; name a new folder", folder);
}

void save_snapshot(const std::string& folder, const std::string& host, std::string_view snapshot) {
  sys::write_named_file(file_in(folder, host, "json"), snapshot);
}

void save_silence(const std::string& folder, const Silence& silence) {
  sys::write_named_file(file_in(folder, silence.host, name_of(silence.state)), silence.why + "\n");
}

Folder open_folder(const std::string& folder) {
  Folder found = list_folder(folder);
  if (found.snapshots.empty() && found.silences.empty())
    throw Error("{} holds no snapshot whose name ends in .json", folder);
  return found;
}

std::optional<Node> read_snapshot(const std::string& path) {
  const std::string text = sys::read_named_file(path, k_largest_snapshot);
  try {
    Node node = from_snapshot(text, path);
    if (node.host.empty()) node.host = host_of_file(path);
    return node;
  } catch (const Error&) {
    if (has(text, "\"verdict\"")) return std::nullopt;
    throw;
  }
}

std::string host_of_file(const std::string& path) {
  return std::filesystem::path(path).stem();
}

}  // namespace ibdoctor::cluster
