#include "collect/limits.hpp"

#include "collect/config_lines.hpp"
#include "util/lists.hpp"

namespace ibdoctor::collect {

std::vector<LoginLimit> read_login_limits(sys::Tree& tree) {
  Strings paths{"/etc/security/limits.conf"};
  append(paths, tree.files_in("/etc/security/limits.d", ".conf"));
  std::vector<LoginLimit> limits;
  for (const Evidence& line : config_lines(tree, paths)) {
    const Strings words = split(line.text);
    if (words.size() < 4 || words[2] != "memlock") continue;
    if (const auto bytes = limit_value(words[3], 1024)) limits.push_back({words[0], words[1], *bytes, line.source});
  }
  return limits;
}

}  // namespace ibdoctor::collect
