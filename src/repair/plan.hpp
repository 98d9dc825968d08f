#pragma once

#include "model/repair.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::repair {

struct Permissions {
  bool unsafe = false;
  bool commands = false;
  bool restarts = false;
};

// Works out what each finding's steps would change in the files as they are. One that is `manual` already stays so.
Repairs plan(sys::Tree& tree, Repairs repairs, const Permissions& permissions);

// The folders that are missing above a path, the outermost first.
Strings missing_folders(const sys::Tree& tree, const std::string& path);

}  // namespace ibdoctor::repair
