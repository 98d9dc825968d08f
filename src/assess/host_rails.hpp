#pragma once

#include "assess/cabling.hpp"

namespace ibdoctor::assess {

// Where hosts with several adapters are cabled unlike the other hosts at their leaves.
struct HostRails {
  explicit HostRails(const Cabling& cabling);

  struct Crossing {
    Jack adapter{};
    std::string rail{};  // the label of the other hosts' adapters at that leaf
  };

  struct Absence {
    std::string host{};
    std::string label{};
    size_t leaf = 0;  // where its like are
    size_t rails = 0;
    size_t usual = 0;
    bool has_own_leaf = false;  // that rail has leaves of its own
  };

  std::map<std::string, std::vector<Crossing>> crossings;  // by host
  std::vector<Absence> absences;
};

}  // namespace ibdoctor::assess
