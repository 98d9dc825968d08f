#pragma once

#include "cli/options.hpp"
#include "model/report.hpp"
#include "model/subnet.hpp"

// What `fabric` shares with `diff` and `check`.
namespace ibdoctor::cli {

// Nothing if the files hold neither a dump nor a saved fabric.
std::optional<Subnet> subnet_in(const Strings& paths, const Options& options);
Subnet live_subnet(const Options& options);

// Asks the switch of each faulty link of the live host for its name, where the umad device is open to us.
void name_switch_ports(const Host& host, Report& report);

}  // namespace ibdoctor::cli
