#pragma once

#include <map>

#include "advice/context.hpp"
#include "stacks/port_settings.hpp"
#include "stacks/startup.hpp"

// Remedies that change a job's settings or its launch line.
namespace ibdoctor::advice {

// Makes a device setting name these ports. If there are none, it is removed.
Fix name_ports(const stacks::DeviceChoice& choice, const Ports& ports);

// The same for a stack that has no such setting yet.
Fix name_ports(const stacks::StackType& type, const Ports& ports);

Fix name_ports_by_host(const std::string& variable, const std::map<std::string, Strings>& hosts_by_ports);
Fix use_port(PortRef port, const Host& host);
Fix let_each_node_pick();
Fix start_through_run();
// For a cause of which a record holds only the id.
Fix ask_again_in_job(std::string_view rule);
Fix find_cause_of_tcp(const Assessment& node);
Fix review_settings();

Fix rename_setting(const Setting& setting, const std::string& name);
Fix clean_value(const Setting& setting);
Fix forward_setting(const stacks::Mpirun& mpirun, const Setting& setting);
Fix use_fitting_launcher(const Stack& mpi, const stacks::Mismatch& mismatch);
Fix share_hosts_network();

// These are for a job of which only the log is known. They name the setting that the message does, if it names one.
Fix name_right_port(const Symptom& symptom);
Fix name_present_device(const std::string& setting, const std::string& available);
Fix name_routable_gid(const Assessment& node, const Symptom& symptom);
Fix name_full_partition();
Fix name_shared_interface(const Symptom& symptom, const std::optional<std::string>& interface);
Fix lift_restriction(const std::string& setting);
Fix correct_setting();
Fix use_fitting_launcher();
Fix keep_provider_out(const Assessment& node, const Symptom& symptom);
// For a warning that did no harm. Empty if no setting does that.
Fix silence(const Symptom& symptom);

}  // namespace ibdoctor::advice
