#include "sys/remote.hpp"

#include "sys/tree.hpp"
#include "util/error.hpp"
#include "util/lists.hpp"

namespace ibdoctor::sys {

void require_host_name(const std::string& host) {
  if (host.empty() || host.starts_with('-') || !trim(lower(host), "abcdefghijklmnopqrstuvwxyz0123456789._-:%@").empty())
    throw Error("'{}' is no host name", host);
}

std::string own_path() {
  return Tree().resolve("/proc/self/exe").value_or("ibdoctor");
}

Strings own_command(const Strings& arguments) {
  Strings command{"/bin/sh", "-c", R"(test -x "$0" && exec "$0" "$@"; exec ibdoctor "$@")", own_path()};
  append(command, arguments);
  return command;
}

bool is_on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  const Strings folders = has(program, "/") ? Strings{""} : split(path != nullptr ? path : "", ":");
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    return access((folder.empty() ? program : folder + "/" + program).c_str(), X_OK) == 0;
  });
}

}  // namespace ibdoctor::sys
