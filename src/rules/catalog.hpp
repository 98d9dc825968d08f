#pragma once

#include <span>

#include "rules/rule.hpp"

namespace ibdoctor::rules {

// From the lowest layer up, which is the order in which causes are reported.
std::span<const Rule* const> catalog();

const Rule* find_rule(std::string_view id);

}  // namespace ibdoctor::rules
