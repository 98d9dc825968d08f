#pragma once

#include "report/text.hpp"

// The parts that all text reports are made of.
namespace ibdoctor::report {

std::string painted(std::string_view text, std::string_view code, Colour colour);
std::string labelled(std::string_view label, const Strings& lines);
std::string headline(const Finding& finding, Colour colour);
std::string evidence_line(const Evidence& evidence);
// The finding must be one of the report's.
std::string finding_text(const Finding& finding, const Report& report, Colour colour);
std::string verdict_line(const Report& report, Colour colour);

// The heading, a table, and the findings.
Strings around(const std::string& table, const Report& report, Colour colour);
// The blocks, the remarks and the verdict.
std::string concluded(Strings blocks, const Report& report, Colour colour);

}  // namespace ibdoctor::report
