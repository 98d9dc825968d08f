#pragma once

#include <string>
#include <variant>
#include <vector>

#include "util/text.hpp"

namespace ibdoctor {

// As root. The file is ibdoctor's own, so it is written whole.
struct WriteFile {
  std::string path{};
  std::string content{};

  auto operator<=>(const WriteFile&) const = default;
};

// As root.
struct RunCommand {
  Strings command{};
  bool restarts_daemon = false;

  auto operator<=>(const RunCommand&) const = default;
};

// In the job's environment. No value means "unset".
struct SetVariable {
  std::string name{};
  std::optional<std::string> value{};

  auto operator<=>(const SetVariable&) const = default;
};

// What ibdoctor cannot do safely by itself, with the line to type if there is one.
struct ByHand {
  std::string text{};
  std::string line{};

  auto operator<=>(const ByHand&) const = default;
};

using FixStep = std::variant<WriteFile, RunCommand, SetVariable, ByHand>;
using Fix = std::vector<FixStep>;

}  // namespace ibdoctor
