#pragma once

#include "model/cluster.hpp"

// A folder of snapshots: HOST.json for each node that answered, and HOST.unreachable or HOST.not-checked with the
// reason.
namespace ibdoctor::cluster {

inline constexpr std::string_view k_remark_on_shared_names =
    "Snapshots with the same host name go by their files' names.";

inline constexpr std::string_view k_pings_file = "pings.jsonl";

// Throws an Error if it holds snapshots already, of which a dead node's would pass for new.
void make_folder(const std::string& folder);
void save_snapshot(const std::string& folder, const std::string& host, std::string_view snapshot);
void save_silence(const std::string& folder, const Silence& silence);

struct Folder {
  Strings snapshots{};  // their paths
  std::vector<Silence> silences{};
  std::string pings{};  // the path of that file, if it is there
  Strings strays{};     // the paths of all else
};

Folder open_folder(const std::string& folder);

// Nothing for a file that is no snapshot, such as a report or notes. Throws an Error if it is one, or may be, but
// cannot be opened.
std::optional<Node> read_snapshot(const std::string& path);

// One remark that names the files, or none if there are none.
Strings remarks_on_strays(const std::string& folder, const Strings& strays);

// "node07" for "saved/node07.json".
std::string host_of_file(const std::string& path);

}  // namespace ibdoctor::cluster
