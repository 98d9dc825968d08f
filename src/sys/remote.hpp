#pragma once

#include "util/text.hpp"

// Command lines that run this program on other nodes.
namespace ibdoctor::sys {

// Throws an Error for a name that a launcher would take for an option, or a shell for syntax.
void require_host_name(const std::string& host);

std::string own_path();

// Runs the executable at this one's path, or else the ibdoctor on PATH. Its status is 127 if there is neither.
Strings own_command(const Strings& arguments);

// One copy of a command on one host, through "ssh" or "srun", with its standard streams connected.
Strings on_host(std::string_view launcher, const std::string& host, const Strings& command);

}  // namespace ibdoctor::sys
