#include "model/job.hpp"

#include "model/variables.hpp"

namespace ibdoctor {
namespace {

std::optional<int> first_number(const Environment& environment, std::string_view names) {
  for (const std::string& name : split(names)) {
    if (const auto number = leading_number<int>(value_of(environment, name))) return number;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> rank_of(const Environment& environment) {
  return first_number(environment,
                      "OMPI_COMM_WORLD_RANK MV2_COMM_WORLD_RANK PMI_RANK MPI_RANKID PMIX_RANK SLURM_PROCID");
}

std::optional<int> local_rank_of(const Environment& environment) {
  return first_number(environment,
                      "OMPI_COMM_WORLD_LOCAL_RANK MV2_COMM_WORLD_LOCAL_RANK MPI_LOCALRANKID SLURM_LOCALID");
}

bool is_on_one_node(const Environment& environment) {
  const auto local = first_number(environment, "OMPI_COMM_WORLD_LOCAL_SIZE MV2_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS");
  const auto size = first_number(environment, "OMPI_COMM_WORLD_SIZE MV2_COMM_WORLD_SIZE PMI_SIZE MPI_NRANKS");
  if (local && size) return local == size;
  return first_number(environment, "SLURM_STEP_NUM_NODES SLURM_JOB_NUM_NODES SLURM_NNODES PBS_NUM_NODES NHOSTS") == 1 ||
         split(value_of(environment, "LSB_MCPU_HOSTS")).size() == 2;
}

}  // namespace ibdoctor
