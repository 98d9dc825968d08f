#pragma once

#include <string>

#include "model/ping.hpp"
#include "model/report.hpp"

namespace ibdoctor::report {

enum class Colour { off, on };

std::string as_text(const Report& report, Colour colour);

// Settings, under the heading of a report and above its findings.
std::string as_text(const std::vector<Resolved>& settings, const Report& report, Colour colour);

std::string as_text(const Ping& ping, const Report& report, Colour colour);

// Why `run` does not start a rank.
std::string as_refusal(const Report& report);

// Rows of cells, in columns that line up.
std::string as_table(const std::vector<Strings>& rows, std::string_view indent);

}  // namespace ibdoctor::report
