#pragma once

#include "model/report.hpp"

namespace ibdoctor {

// The last line that equals `before` becomes `after`. If there is none, `after` is added unless it is there.
struct LineChange {
  std::optional<std::string> before{};
  std::string after{};
  Place place{};
};

struct FileChange {
  std::string path{};
  std::optional<std::string> before{};  // none for a new file
  std::string after{};
  unsigned mode = 0644;  // for a new file
  Strings new_folders{};
  std::optional<LineChange> line{};  // none for a file that is ibdoctor's own
  std::string rule{};                // whose repair it is, in the journal
};

struct ModeChange {
  std::string path{};
  unsigned before = 0;
  unsigned after = 0;
  std::string rule{};
};

// `pending`: the files are right, and the finding waits for a restart, a login or a reboot.
enum class RepairState { ready, unsafe, manual, pending, failed, cleared };
constexpr auto names_of(RepairState) {
  return "ready unsafe manual pending failed cleared";
}

// What `fix` does about one finding, in this order.
struct Repair {
  Finding finding{};
  RepairState state{};
  std::string reason{};  // why it is unsafe, manual or failed
  std::vector<FileChange> files{};
  std::vector<ModeChange> modes{};
  std::vector<Strings> commands{};
  std::vector<Strings> restarts{};  // those of the commands that restart a daemon
  Fix left{};                       // for a person

  bool changes_files() const { return !files.empty() || !modes.empty(); }
};

using Repairs = std::vector<Repair>;

struct Undone {
  Strings restored{};
  Strings kept{};  // because somebody has changed them since
  Strings remarks{};
};

}  // namespace ibdoctor
