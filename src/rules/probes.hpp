#pragma once

#include "rules/rule.hpp"

namespace ibdoctor::rules {

// What a failed probe points to. Each failure belongs to exactly one rule.
enum class Blame { permissions, memlock, provider, libraries, driver };

// The ports of the best fabric whose probe failed in that way.
Ports failed_probes(const Case& at, Blame blame);

// "mlx5_0:1: ibv_open_device failed: Permission denied", and what the libraries said.
std::vector<Evidence> probe_evidence(const Ports& ports);

}  // namespace ibdoctor::rules
