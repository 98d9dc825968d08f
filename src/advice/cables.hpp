#pragma once

#include "assess/cabling.hpp"
#include "model/fix.hpp"

// Remedies for a fabric's cables, switches and managers.
namespace ibdoctor::advice {

Fix retrain_cable(const assess::Cabling& cabling, const assess::Cable& cable);
Fix plug_in_cable();
Fix remove_loop();
Fix move_cable(const std::string& where);
Fix wake_switch();
Fix look_at_switch();
Fix wake_adapter();
Fix replace_cable_if_errors_rise();
Fix start_manager_of_fabric();
Fix read_managers_log();
Fix give_own_guid();
Fix assign_lids_anew();
Fix name_adapters();

}  // namespace ibdoctor::advice
