#pragma once

#include "judge/timeline.hpp"
#include "sys/tree.hpp"

// The folder of the history, which has one file of records for each node.
namespace ibdoctor::cluster {

class Records {
 public:
  Records(sys::Tree tree, const Site& site);

  const std::string& folder() const { return m_folder; }
  std::string path_of(const std::string& host) const;
  // The nodes that have a file.
  Strings hosts() const;

  void add(const Sample& sample) const;

  // Gives the timeline each of the node's samples. Returns remarks on what could not be read.
  Strings read(const std::string& host, judge::Timeline& timeline) const;
  std::vector<NodeHistory> histories(const Strings& hosts, const judge::HistoryQuery& query) const;

 private:
  sys::Tree m_tree;
  std::string m_folder;
};

}  // namespace ibdoctor::cluster
