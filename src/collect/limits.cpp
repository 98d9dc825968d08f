#include "collect/limits.hpp"

#include "collect/config_lines.hpp"
#include "model/variables.hpp"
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

std::optional<bool> slurm_propagates_memlock(sys::Tree& tree, const Environment& environment) {
  const Strings places{value_of(environment, "SLURM_CONF"), "/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf",
                       "/run/slurm/conf/slurm.conf"};
  const std::string* path =
      first_where(places, [&](const std::string& one) { return !one.empty() && tree.exists(one); });
  if (path == nullptr) return std::nullopt;
  std::optional<bool> propagates = true;
  for (const Evidence& line : config_lines(tree, {*path})) {
    const std::string text = lower(line.text);
    const bool lists_memlock = has(text, "memlock") || has(text, "=all");
    if (text.starts_with("propagateresourcelimitsexcept")) return !lists_memlock;
    if (text.starts_with("propagateresourcelimits")) return lists_memlock;
    if (text.starts_with("include")) propagates.reset();
  }
  return propagates;
}

}  // namespace ibdoctor::collect
