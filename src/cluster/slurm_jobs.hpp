#pragma once

#include "util/text.hpp"

// What Slurm says about jobs. Each answer is empty where it cannot be asked.
namespace ibdoctor::cluster {

// Of a job that runs, or that squeue or sacct still knows.
Strings nodes_of_job(const std::string& id);

struct SlurmJob {
  std::string id{};
  Strings nodes{};
};

// Those that an srun or salloc of this session got, and that have run for no longer than `seconds`.
std::vector<SlurmJob> jobs_of_this_session(double seconds);

// From 22.05 on, a step with --overlap takes neither processors nor memory from a job's other steps.
bool can_overlap_steps();

}  // namespace ibdoctor::cluster
