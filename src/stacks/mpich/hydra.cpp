#include "stacks/launch_line.hpp"
#include "stacks/mpich/mpich.hpp"

namespace ibdoctor::stacks::mpich {
namespace {

// A distribution may keep another MPI's programs in the same folder, so the name counts for more than the neighbours.
std::optional<Confidence> recognise_hydra(const Libraries& libraries, const std::string& path) {
  if (has(base_name(path), "hydra")) return Confidence::certain;
  return libraries.exists(parent_of(path) + "/hydra_pmi_proxy") ? std::optional(Confidence::possible) : std::nullopt;
}

// "-genv NAME VALUE" or "-genv NAME=VALUE".
bool read_hydra_option(const std::string& name, LineReader& reader) {
  if (!is_one_of(name, {"genv", "env"})) return false;
  const std::string word = reader.take();
  has(word, "=") ? reader.assign(word) : reader.set(word, reader.take());
  return true;
}

}  // namespace

const Mpirun k_hydra{
    .name = "hydra",
    .daemons = {"hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy"},
    .rank_marks = {"MPI_LOCALNRANKS", "PMI_RANK"},
    .libraries = {"libmpich.so.12", "libmpi.so.12", "libmpi.so.0"},
    .recognise = recognise_hydra,
    .host_options = {"hosts", "f"},
    .options_with_value =
        "ppn perhost genvlist envlist configfile launcher launcher-exec bootstrap bootstrap-exec rmk "
        "binding membind demux iface localhost prepend-pattern outfile-pattern errfile-pattern gpus-per-proc",
    .unfollowed_options = {"configfile", "genvnone", "envnone", "genvlist", "envlist"},
    .read_option = read_hydra_option,
};

}  // namespace ibdoctor::stacks::mpich
