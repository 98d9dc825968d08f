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

Strings on_host(std::string_view launcher, const std::string& host, const Strings& command) {
  if (launcher == "ssh") return {"ssh", "-T", "-oBatchMode=yes", "-oConnectTimeout=15", host, shell_line(command)};
  // The variable stands for --overlap, which Slurm before 20.11 refuses.
  Strings line{"env", "SLURM_OVERLAP=1", "srun", "--nodes=1", "--ntasks=1", "--mpi=none", "--nodelist=" + host};
  append(line, command);
  return line;
}

}  // namespace ibdoctor::sys
