#include "stacks/startup.hpp"

#include <fmt/format.h>

namespace ibdoctor::stacks {
namespace {

// The values of srun --mpi that the library can start under, the best first. "any" needs no plug-in.
std::optional<Strings> interfaces_spoken(const Stack& stack) {
  if (stack.kind == StackKind::intel_mpi || stack.kind == StackKind::platform_mpi || !stack.components)
    return std::nullopt;
  const bool open_mpi = stack.kind == StackKind::open_mpi;
  if (open_mpi && stack.release() >= Version{5}) return Strings{"pmix"};
  if (open_mpi && stack.release() < Version{2}) return stack.built_with("ess:pmi") ? Strings{"pmi2", "any"} : Strings{};
  Strings spoken;
  for (const std::string& component : *stack.components) {
    if (component.starts_with("pmi:")) add_once(spoken, component.substr(4));
    if (component.starts_with("pmix:pmix") || component.starts_with("pmix:ext")) spoken.insert(spoken.begin(), "pmix");
    if (component == "pmix:s2") add_once(spoken, "pmi2");
    if (component == "pmix:s1") add_once(spoken, "any");
  }
  return spoken.empty() ? std::nullopt : std::optional(spoken);
}

}  // namespace

std::optional<Mismatch> launch_mismatch(const Node& node) {
  const Launch& launch = node.launch;
  const Stack* mpi = node.mpi();
  if (launch.program.empty() || mpi == nullptr) return std::nullopt;
  const auto spoken = interfaces_spoken(*mpi);
  if (launch.launcher == Launcher::srun) {
    const std::string offered = launch.pmi.starts_with("pmix") ? "pmix" : launch.pmi;
    if (!spoken || offered.empty() || contains(*spoken, offered) || contains(*spoken, "any")) return std::nullopt;
    return Mismatch{fmt::format("srun's --mpi={} does not fit {}", launch.pmi, mpi->title()),
                    spoken->empty() ? "" : spoken->front()};
  }
  const bool is_open_mpi = mpi->kind == StackKind::open_mpi;
  const bool speaks_pmix = spoken && contains(*spoken, "pmix");
  if (launch.launcher == Launcher::open_mpi && !is_open_mpi && !speaks_pmix)
    return Mismatch{fmt::format("Open MPI's mpirun starts a program built with {}", mpi->title())};
  if (launch.launcher == Launcher::hydra && is_open_mpi)
    return Mismatch{fmt::format("the mpirun of MPICH or Intel MPI starts a program built with {}", mpi->title())};
  return std::nullopt;
}

}  // namespace ibdoctor::stacks
