#pragma once

#include <functional>

#include "model/watch.hpp"

namespace ibdoctor::judge {

struct Watched {
  std::vector<NodeUse> nodes{};
  bool is_whole = false;  // they are known to be all of the job's
  double seconds = 0;
  int status = 0;
  Strings remarks{};
  // The facts of a rank, or else of the launch line. They are asked for only if the job may have been on TCP.
  std::function<std::optional<Node>()> facts{};
};

WatchReport judge_watch(const Watched& watched, const Strings& ignored);

}  // namespace ibdoctor::judge
