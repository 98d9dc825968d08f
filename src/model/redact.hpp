#pragma once

#include "model/saved_ping.hpp"

namespace ibdoctor {

// Replaces host names, accounts, addresses and GUIDs by short hashes of them. Equal ones stay equal, in one snapshot
// and across many, and addresses stay in one subnet, so the findings are the same.
// With the site's `redact_key`, the hashes cannot be computed by someone who lacks it.
void redact(Node& node);
void redact(SavedPing& ping, const std::string& key);
std::string redacted_host(const std::string& host, const std::string& key);

// In the place of a launcher's complaint, which may name anything.
inline constexpr const char* k_redacted_reason = "the reason is left out by --redact";

}  // namespace ibdoctor
