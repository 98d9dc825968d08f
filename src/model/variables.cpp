#include "model/variables.hpp"

#include <array>

#include "util/lists.hpp"

namespace ibdoctor {
namespace {

constexpr std::array k_stack_prefixes{"OMPI_MCA_",  "UCX_",   "FI_",   "I_MPI_", "MV2_",  "MVP_",  "MPI_",
                                      "MPIR_CVAR_", "MPICH_", "NCCL_", "PSM_",   "PSM2_", "PSM3_", "HFI_",
                                      "IPATH_",     "RDMAV_", "IBV_",  "MLX4_",  "MLX5_"};

// Job keys hide behind the last three, and an env_list can hold any variable at all.
constexpr std::array k_secret_words{"token", "secret",  "passw", "credential",   "auth",    "cookie",
                                    "jwt",   "license", "uuid",  "precondition", "env_list"};

constexpr std::array k_job_variables{"SLURM_JOB_ID",
                                     "SLURM_JOB_NUM_NODES",
                                     "SLURM_JOB_NODELIST",
                                     "SLURM_STEP_ID",
                                     "SLURM_STEP_NUM_NODES",
                                     "SLURM_NTASKS",
                                     "SLURM_PROCID",
                                     "SLURM_LOCALID",
                                     "SLURM_MPI_TYPE",
                                     "SLURM_SUBMIT_HOST",
                                     "LSB_JOBID",
                                     "LSB_MCPU_HOSTS",
                                     "PBS_JOBID",
                                     "PBS_NUM_NODES",
                                     "NHOSTS",
                                     "PMI_RANK",
                                     "PMI_SIZE",
                                     "PMIX_RANK",
                                     "OMPI_COMM_WORLD_RANK",
                                     "OMPI_COMM_WORLD_SIZE",
                                     "OMPI_COMM_WORLD_LOCAL_RANK",
                                     "OMPI_COMM_WORLD_LOCAL_SIZE",
                                     "SLURM_NNODES"};

bool is_secret(std::string_view name) {
  const std::string word = lower(name);
  const bool is_key = has(word, "key") && !has(word, "pkey");
  return is_key || std::ranges::any_of(k_secret_words, [&](const char* secret) { return has(word, secret); });
}

}  // namespace

std::string value_of(const Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

bool is_stack_variable(std::string_view name) {
  return std::ranges::any_of(k_stack_prefixes, [&](const char* prefix) { return name.starts_with(prefix); }) &&
         !is_secret(name);
}

Environment settings_in(const Environment& environment) {
  Environment kept = environment;
  std::erase_if(kept, [](const auto& entry) {
    return !is_stack_variable(entry.first) && !contains(k_job_variables, entry.first);
  });
  return kept;
}

}  // namespace ibdoctor
