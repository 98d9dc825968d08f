#include "advice/cables.hpp"

#include <fmt/format.h>

#include "advice/links.hpp"

namespace ibdoctor::advice {

Fix retrain_cable(const assess::Cabling& cabling, const assess::Cable& cable) {
  const int lid = cabling.subnet.lid_at(cable.upper);
  return {disruptive(
              as_root("let the link train again",
                      fmt::format("ibportstate {} {} reset", lid > 0 ? std::to_string(lid) : "LID", cable.upper.port))),
          provided("if it comes back slow", std::get<ByHand>(restore_link_rate().front()))};
}

Fix plug_in_cable() {
  return {
      by_site("plug the cable in at both ends; if it is in place, replace it, and see that neither port is disabled")};
}

Fix remove_loop() {
  return {provided("unless it is there for a test", by_site("take the cable out, or plug it in where it belongs"))};
}

Fix move_cable(const std::string& where) {
  return {disruptive(by_site(where))};
}

Fix wake_switch() {
  return {by_site("follow one of these cables to the switch, and look at its lights and its log"),
          provided("if it has an M_Key", by_site("ask from the subnet manager's host, since ibdoctor sends no key")),
          provided("if it hangs", disruptive(by_site("restart it")))};
}

Fix look_at_switch() {
  return {by_site("look at the switch's log, temperature and firmware"),
          provided("if it goes on", disruptive(by_site("restart it")))};
}

Fix wake_adapter() {
  return {by_site("see whether the host at that port is booting or hangs, or has not loaded its adapter's driver")};
}

Fix replace_cable_if_errors_rise() {
  return {provided("if they still rise", std::get<ByHand>(replace_cable().front()))};
}

Fix start_manager_of_fabric() {
  return {by_site("enable the manager of a switch, or start one on a host", "systemctl enable --now opensm")};
}

Fix read_managers_log() {
  return {by_site("see whether the subnet manager still sweeps; its log says why it leaves a port out", "sminfo")};
}

Fix give_own_guid() {
  return {
      disruptive(by_site("take one of the two off the fabric, and have its own GUID burnt again, as with 'flint sg'"))};
}

Fix assign_lids_anew() {
  return {by_site("see that only one subnet manager is master, and that its guid2lid file has the LID once"),
          disruptive(by_site("then reset one of the two ports, so that it gets a new LID"))};
}

Fix name_adapters() {
  return {as_root("on those hosts, start the service that names the adapters", "systemctl start rdma-ndd")};
}

}  // namespace ibdoctor::advice
