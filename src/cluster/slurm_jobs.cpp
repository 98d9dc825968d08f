#include "cluster/slurm_jobs.hpp"

#include <unistd.h>

#include "cluster/nodes.hpp"
#include "sys/remote.hpp"
#include "sys/worker.hpp"
#include "util/error.hpp"
#include "util/version.hpp"

namespace ibdoctor::cluster {
namespace {

constexpr std::chrono::seconds k_time_for_slurm{20};

std::string answer_of(const Strings& command) {
  return sys::is_on_path(command.front()) ? sys::run_program(command, k_time_for_slurm).output : "";
}

Strings nodes_in_answer(const std::string& text) try {
  return trim(text).empty() || has(text, "None assigned") ? Strings{} : nodes_in_set(join(split(text), ","));
} catch (const Error&) {
  return {};
}

// "1-02:03:04", "3:04".
double seconds_in(std::string_view text) {
  double seconds = 0;
  for (const std::string& part : split(text, "-:")) seconds = 60 * seconds + leading_decimal(part).value_or(0);
  return seconds;
}

}  // namespace

Strings nodes_of_job(const std::string& id) {
  Strings nodes = nodes_in_answer(answer_of({"squeue", "--noheader", "--states=all", "--jobs=" + id, "--format=%N"}));
  if (!nodes.empty()) return nodes;
  return nodes_in_answer(
      answer_of({"sacct", "--noheader", "--allocations", "--parsable2", "--jobs=" + id, "--format=NodeList"}));
}

std::vector<SlurmJob> jobs_of_this_session(double seconds) {
  constexpr double k_rounding = 2;
  const std::string listing = answer_of({"squeue", "--noheader", "--states=running", fmt::format("--user={}", getuid()),
                                         "--Format=jobid:24,allocsid:24,batchflag:4,timeused:24,nodelist:16000"});
  std::vector<SlurmJob> jobs;
  for (const std::string_view line : lines_of(listing)) {
    const Strings words = split(line);
    if (words.size() == 5 && words[1] == std::to_string(getsid(0)) && words[2] == "0" &&
        seconds_in(words[3]) <= seconds + k_rounding)
      jobs.push_back({words[0], nodes_in_answer(words[4])});
  }
  return jobs;
}

bool can_overlap_steps() {
  const Strings words = split(answer_of({"srun", "--version"}));  // "slurm-wlm 22.05.8"
  return !words.empty() && Version::parse(words.back()) >= Version{22, 5};
}

}  // namespace ibdoctor::cluster
