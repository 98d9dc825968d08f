#include "cluster/folder.hpp"

#include <filesystem>

#include "model/snapshot.hpp"
#include "sys/remote.hpp"
#include "sys/tree.hpp"
#include "util/error.hpp"

namespace ibdoctor::cluster {
namespace {

// Starts the last line of HOST.not-checked for a node that was drained on ibdoctor's word.
constexpr std::string_view k_drain_mark = "\nReason=";

Silence read_silence(const std::string& path, NodeState state) try {
  constexpr size_t k_longest_reason = size_t{1} << 20U;
  const std::string text = sys::read_named_file(path, k_longest_reason);
  const auto [why, drain_reason] = cut(text, k_drain_mark);
  return {host_of_file(path), state, std::string(trim(why)), has(why, sys::k_absent), std::string(trim(drain_reason))};
} catch (const Error& error) {
  return {host_of_file(path), state, error.what()};
}

Folder list_folder(const std::string& folder) {
  sys::Tree tree;
  if (!tree.list(folder)) throw Error("{} is no folder that can be read", folder);
  Folder found;
  for (const std::string& path : tree.files_in(folder)) {
    const std::string ending = lower(path.substr(path.rfind('.') + 1));
    const auto state = from_name<NodeState>(ending);
    // Opening a pipe or a device may wait for ever. A broken link goes on, and is reported when it cannot be read.
    const auto status = tree.status(path);
    const bool is_special = status && !S_ISREG(status->st_mode);
    if (!is_special && ending == "json") {
      found.snapshots.push_back(path);
    } else if (!is_special && base_name(path) == k_pings_file) {
      found.pings = path;
    } else if (!is_special && state >= NodeState::unreachable) {
      found.silences.push_back(read_silence(path, *state));
    } else {
      found.strays.push_back(path);
    }
  }
  return found;
}

// True also for one that is empty, cut short, of another schema, or turned into UTF-16.
bool is_meant_as_snapshot(std::string text) {
  std::erase_if(text, [](char letter) { return letter == '\0' || has(k_blanks, {&letter, 1}); });
  const bool is_report = has(text, "\"verdict\":") && has(text, "\"findings\":");
  return !is_report && (has(text, "\"schema\"") || std::string_view("{\"schema").starts_with(text));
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
  sys::write_named_file(
      file_in(folder, silence.host, name_of(silence.state)),
      fmt::format("{}{}{}\n", silence.why, silence.drain_reason.empty() ? "" : k_drain_mark, silence.drain_reason));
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
    if (node.host.name.empty()) node.host.name = host_of_file(path);
    return node;
  } catch (const Error&) {
    if (!is_meant_as_snapshot(text)) return std::nullopt;
    throw;
  }
}

Strings remarks_on_strays(const std::string& folder, const Strings& strays) {
  if (strays.empty()) return {};
  const Strings names = map_to(strays, [](const std::string& path) { return std::string(base_name(path)); });
  return {fmt::format("Skipped in {}, as no snapshot: {}.", folder, in_words(names))};
}

std::string host_of_file(const std::string& path) {
  return std::filesystem::path(path).stem();
}

}  // namespace ibdoctor::cluster
