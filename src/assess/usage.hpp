#pragma once

#include "model/watch.hpp"

namespace ibdoctor::assess {

// What a watched job's traffic between nodes comes to.
struct JobUsage {
  // `is_whole` says that these are known to be all of the job's nodes.
  JobUsage(const std::vector<NodeUse>& nodes, bool is_whole);

  Carrier carrier = Carrier::idle;
  Confidence confidence = Confidence::certain;
  // Too little RDMA was seen to rule out TCP connections that began and ended between two looks.
  bool may_hide_tcp = false;
  std::vector<Usage> usages;

  Strings names_of(Carrier wanted) const;
};

}  // namespace ibdoctor::assess
