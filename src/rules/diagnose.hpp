#pragma once

#include "model/report.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules {

// Judges a node from its facts alone.
Report diagnose(const Node& node);

// Every rule's findings on the facts, in the catalog's order.
Findings check_all(const Case& at);

// Gives a finding its rule's id, and its scope unless it chose another.
Finding signed_by(const Rule& rule, Finding finding);

// Leaves a remark in their place.
void drop_ignored(Report& report, const Strings& ignored);

// Drops the ignored findings, then puts the best cause first and a consequence under it. Equals keep their order.
void settle(Report& report, const Strings& ignored);

std::vector<PortRow> port_rows(const Case& at);

}  // namespace ibdoctor::rules
