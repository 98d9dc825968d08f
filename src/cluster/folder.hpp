#pragma once

#include "model/cluster.hpp"

// A folder of snapshots: HOST.json for each node that answered, and HOST.unreachable or HOST.not-checked with the
// reason.
namespace ibdoctor::cluster {

// Throws an Error if it holds snapshots already, of which a dead node's would pass for new.
void make_folder(const std::string& folder);
void save_snapshot(const std::string& folder, const std::string& host, std::string_view snapshot);
void save_silence(const std::string& folder, const Silence& silence);

struct Folder {
  Strings snapshots{};  // their paths
  std::vector<Silence> silences{};
};

Folder open_folder(const std::string& folder);

// Throws an Error if it is damaged. Nothing for a report that was saved beside the snapshots.
std::optional<Node> read_snapshot(const std::string& path);

// "node07" for "saved/node07.json".
std::string host_of_file(const std::string& path);

}  // namespace ibdoctor::cluster
