#include "stacks/launch_line.hpp"
#include "stacks/open_mpi/open_mpi.hpp"

namespace ibdoctor::stacks::open_mpi {
namespace {

std::optional<Confidence> recognise(const Libraries& libraries, const std::string& path) {
  const bool is_ours = libraries.loaded("libopen-pal") != nullptr || libraries.exists(parent_of(path) + "/ompi_info");
  return is_ours ? std::optional(Confidence::likely) : std::nullopt;
}

void set_parameter(LineReader& reader, std::string_view name, std::string_view value) {
  const bool quoted = value.size() > 1 && value.starts_with('"') && value.ends_with('"');
  reader.set(std::string(k_mca_prefix) + std::string(name), quoted ? value.substr(1, value.size() - 2) : value);
}

// --prtemca and --pmixmca set the parameters of the launcher itself.
void read_parameter(const std::string& option, LineReader& reader) {
  const std::string name = reader.take();
  const std::string value = reader.take();
  if (!has(option, "prte") && !has(option, "pmix")) set_parameter(reader, name, value);
  for (const std::string& item : name == "mca_base_env_list" ? split(value, ";") : Strings{}) reader.forward(item);
}

bool read_option(const std::string& name, LineReader& reader) {
  if (name.ends_with("mca")) {
    read_parameter(name, reader);
  } else if (name == "x") {
    reader.forward(reader.take_value());
  } else if (name == "tune" || name == "am") {
    set_parameter(reader, name == "am" ? "mca_base_param_file_prefix" : "mca_base_envar_file_prefix",
                  reader.take_value());
  } else {
    return false;
  }
  return true;
}

Strings once_per_host(const Strings& hosts, bool as_root) {
  Strings options = as_root ? Strings{"--allow-run-as-root"} : Strings{};
  append(options, {"--host", join(hosts, ","), "--map-by", "node", "--bind-to", "none"});
  return options;
}

}  // namespace

const Mpirun k_mpirun{
    .name = "openmpi",
    .programs = {"orterun", "prterun"},
    .daemons = {"orted", "prted", "prte"},
    .rank_marks = {"OMPI_COMM_WORLD_RANK"},
    .libraries = {"libmpi.so.40", "libmpi.so.20", "libmpi.so.12", "libmpi.so.1"},
    .runtime_library = "libopen-pal",
    .recognise = recognise,
    .host_options = {"H", "host", "hostfile", "default-hostfile", "machinefile", "rankfile", "rf"},
    .options_with_value =
        "c n np N app npernode npersocket ppr map-by rank-by bind-to cpu-list cpu-set slot-list cpus-per-proc "
        "cpus-per-rank wdir wd path prefix timeout output output-filename output-directory xml-file xterm stdin "
        "launch-agent preload-files report-pid report-uri ompi-server max-restarts display runtime-options tmpdir",
    .unfollowed_options = {"app"},
    .read_option = read_option,
    .forwarding_option = "-x",
    .only_interface = "pmix",
    .version_marks = {"Open MPI", "OpenRTE", "Spectrum MPI"},
    .once_per_host = once_per_host,
};

}  // namespace ibdoctor::stacks::open_mpi
