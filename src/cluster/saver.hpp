#pragma once

#include <set>

#include "model/cluster.hpp"
#include "model/saved_ping.hpp"

namespace ibdoctor::cluster {

// Writes the folder of `cluster --save`. Without a folder it does nothing. Its calls may come from several threads.
class Saver {
 public:
  Saver() = default;
  // With a key, even an empty one, all is redacted. Throws an Error if the folder holds snapshots already.
  Saver(std::string folder, std::optional<std::string> redact_key);

  // The node may call itself by another name than it is saved under, and its settings may name any of `hosts`.
  void save(Node node, const std::string& own_name, const std::set<std::string>& hosts) const;
  void save(Silence silence) const;
  void save(std::vector<SavedPing> pings) const;

 private:
  std::string m_folder;
  std::optional<std::string> m_redact_key;
};

}  // namespace ibdoctor::cluster
