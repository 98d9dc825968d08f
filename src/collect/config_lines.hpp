#pragma once

#include <set>

#include <fmt/format.h>

#include "model/system.hpp"
#include "sys/tree.hpp"

namespace ibdoctor::collect {

// The lines of configuration files that are not blank or a "#" comment, each with its "path:line".
inline std::vector<Evidence> config_lines(sys::Tree& tree, const Strings& paths) {
  std::vector<Evidence> lines;
  for (const std::string& path : paths) {
    const std::string text = tree.read(path).value_or("");
    size_t number = 0;
    for (const std::string_view line : lines_of(text)) {
      ++number;
      const std::string_view content = trim(cut(line, "#").first);
      if (!content.empty()) lines.push_back({std::string(content), fmt::format("{}:{}", path, number)});
    }
  }
  return lines;
}

// The files of a ".d" folder that exists under /etc, /run and /lib, where the first of each name hides the others.
inline Strings drop_in_files(sys::Tree& tree, std::string_view folder, std::string_view ending) {
  std::map<std::string, std::string> by_name;
  for (const char* top : {"/etc", "/run", "/usr/lib", "/lib"}) {
    for (const std::string& path : tree.files_in(fmt::format("{}/{}", top, folder), ending))
      by_name.emplace(base_name(path), path);
  }
  Strings paths;
  for (const auto& [name, path] : by_name) paths.push_back(path);
  return paths;
}

}  // namespace ibdoctor::collect
