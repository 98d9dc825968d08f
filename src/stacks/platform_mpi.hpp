#pragma once

#include "stacks/model.hpp"

namespace ibdoctor::stacks::platform_mpi {

// Tries the interconnects of MPI_IC_ORDER in turn. A name in capitals insists, as -IBV does.
inline Route route(Model& model) {
  const auto setting = model.settings.find("MPI_IC_ORDER");
  const std::string order = setting ? setting->value : "ibv:tcp";
  if (!has(lower(order), "ibv")) model.decide({"IBV", "", Reason::excluded, "MPI_IC_ORDER leaves it out", setting});
  for (const std::string& name : split(order, ":")) {
    if (lower(name) == "tcp") return {Transport::tcp, "TCP", "Platform MPI is left with TCP"};
    if (lower(name) != "ibv") continue;
    if (const auto found = model.over_verbs("IBV")) return *found;
    if (name == "IBV") return {Transport::fails, "IBV", "-IBV insists on a port, and there is none"};
  }
  return has(lower(order), "ibv") ? Route{Transport::tcp, "TCP", "Platform MPI is left with TCP"}
                                  : Route{.why = order + " is not modelled"};
}

}  // namespace ibdoctor::stacks::platform_mpi
