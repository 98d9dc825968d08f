#pragma once

#include "advice/context.hpp"

// Remedies for cables, slots, switches and the subnet manager.
namespace ibdoctor::advice {

Fix check_cable();
Fix bring_link_up(PortRef port);
Fix find_lost_port();
Fix restore_link_rate();
Fix replace_cable();
// `stuck` are the ports with a counter at its maximum.
Fix watch_counters(const Ports& stuck);
Fix find_time_of_drop(const Ports& stuck);
Fix steady_link();
Fix relieve_congestion();
Fix find_lost_card();
Fix reseat_card();

Fix start_subnet_manager(const System& system);
Fix find_subnet_manager(const System& system, PortRef port);

Fix find_silent_peer(const Assessment& node, std::string_view stack);
Fix stay_on_rail(const Assessment& node, std::string_view stack);
Fix stay_on_rails(const Assessment& node);  // for every stack
Fix find_bottleneck();
Fix give_function_a_guid();
// For a link of which only a log is known.
Fix retrain_link(const Assessment& node);
Fix stop_packet_loss();
Fix find_other_load();
Fix mend_scheme(const Trial& trial);
Fix open_path(const BySide<PortRef>& ends);

}  // namespace ibdoctor::advice
