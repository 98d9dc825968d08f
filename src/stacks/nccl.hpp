#pragma once

#include "stacks/model.hpp"

namespace ibdoctor::stacks::nccl {

inline Route route(Model& model) {
  const auto network = model.settings.find("NCCL_NET");
  const std::string name = network ? lower(network->value) : "";
  if (!is_one_of(name, {"", "ib", "socket"})) return {.why = "NCCL's plug-ins are not modelled"};
  if (name == "socket" || model.settings.enabled("NCCL_IB_DISABLE")) {
    const auto setting = name == "socket" ? network : model.settings.find("NCCL_IB_DISABLE");
    model.decide({"NET/IB", "", Reason::excluded, setting->name + " turns it off", setting});
  } else if (const auto found = model.over_verbs("NET/IB", "NCCL_IB_HCA")) {
    return *found;
  }
  return name == "ib" ? Route{Transport::fails, "NET/IB", "NCCL_NET insists on a port, and there is none"}
                      : Route{Transport::tcp, "NET/Socket", "NCCL is left with sockets"};
}

}  // namespace ibdoctor::stacks::nccl
