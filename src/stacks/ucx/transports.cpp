#include "stacks/ucx/transports.hpp"

#include <map>

#include "stacks/settings.hpp"

namespace ibdoctor::stacks::ucx {
namespace {

constexpr std::string_view k_transports = "rc_verbs ud_verbs rc_mlx5 ud_mlx5 dc_mlx5 cm tcp";

// The transports between nodes that a name stands for. A star marks one that only sets up connections.
Strings members_of(const std::string& name) {
  static const std::map<std::string, std::string> k_aliases{
      {"ib", "rc_verbs ud_verbs rc_mlx5 ud_mlx5 dc_mlx5"},
      {"ud", "ud_verbs ud_mlx5"},
      {"ud_v", "ud_verbs"},
      {"ud_x", "ud_mlx5"},
      {"rc", "rc_verbs rc_mlx5 ud_verbs* ud_mlx5*"},
      {"rc_v", "rc_verbs ud_verbs*"},
      {"rc_x", "rc_mlx5 ud_mlx5*"},
      {"dc", "dc_mlx5 ud_mlx5*"},
      {"dc_x", "dc_mlx5 ud_mlx5*"},
      {"all", std::string(k_transports)},
  };
  const auto [base, use] = cut(name, ":");
  const auto alias = k_aliases.find(std::string(base));
  const Strings members = split(alias == k_aliases.end() ? trim(base, "\\") : alias->second);
  return use == "aux" ? map_to(members, [](const std::string& member) { return member + "*"; }) : members;
}

}  // namespace

Transports allowed_transports(std::string_view setting, Version version) {
  const NameList list = NameList::parse(setting);
  Transports listed;
  for (const std::string& name : list.names) {
    for (const std::string& member : members_of(name)) {
      (member.ends_with('*') ? listed.auxiliary : listed.carrying).emplace_back(trim(member, "*"));
    }
  }
  if (!list.excludes) return listed;

  // Before 1.15, excluding "rc" also takes away the "ud" that it names for set-up.
  const bool strict = version < Version{1, 15};
  Transports left;
  for (const std::string& transport : split(k_transports)) {
    const bool as_data = contains(listed.carrying, transport);
    const bool as_helper = contains(listed.auxiliary, transport);
    if (!as_data && !(strict && as_helper)) left.carrying.push_back(transport);
    if (as_data && !as_helper && !strict) left.auxiliary.push_back(transport);
  }
  return left;
}

}  // namespace ibdoctor::stacks::ucx
