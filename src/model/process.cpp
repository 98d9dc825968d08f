#include "model/process.hpp"

#include <array>

#include "util/lists.hpp"

namespace ibdoctor {

std::optional<std::uint64_t> limit_value(std::string_view text, std::uint64_t unit) {
  if (is_one_of(text, {"unlimited", "infinity", "-1"})) return k_unlimited;
  const auto number = leading_number(text);
  if (!number) return std::nullopt;
  return *number > k_unlimited / unit ? k_unlimited : *number * unit;
}

std::string limit_text(std::uint64_t bytes) {
  return bytes == k_unlimited ? "unlimited" : in_bytes(bytes);
}

Scheduler scheduler_of_daemon(std::string_view name) {
  if (is_one_of(name, {"slurmd", "slurmstepd"})) return Scheduler::slurm;
  if (is_one_of(name, {"sbatchd", "res"})) return Scheduler::lsf;
  if (name == "pbs_mom") return Scheduler::pbs;
  if (is_one_of(name, {"sge_execd", "sge_shepherd"})) return Scheduler::grid_engine;
  return Scheduler::none;
}

std::string title_of(Scheduler scheduler) {
  return std::array{"", "Slurm", "LSF", "PBS", "Grid Engine"}.at(static_cast<size_t>(scheduler));
}

}  // namespace ibdoctor
