#pragma once

#include <string>

#include "model/ping.hpp"

namespace ibdoctor::report {

// The trials, the speeds, and any sweep with its plot.
std::string ping_tables(const Ping& ping);

}  // namespace ibdoctor::report
