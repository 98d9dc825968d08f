#pragma once

#include <optional>
#include <string>

#include "model/adapter.hpp"
#include "model/process.hpp"

namespace ibdoctor {

// A rule id in one of the site file's `ignore` lists, and the first line that has it.
struct NamedRule {
  std::string id{};
  unsigned line = 0;
};

// A name in a `[hosts."..."]` heading that no host can have, such as "@login".
struct UnusableName {
  std::string hosts{};
  unsigned line = 0;
};

// What the site file says about one host.
struct Site {
  std::string source{};
  Strings ignore{};
  std::string fabric{};  // "ib", "roce", an IP subnet or an InfiniBand subnet prefix
  std::optional<double> rate{};
  std::optional<int> active_ports{};
  std::optional<int> mtu{};
  std::map<std::string, PortRole> roles{};                    // by a pattern for the name of a port or its adapter
  std::map<std::string, Strings> firmware{};                  // the approved versions, by board id
  Environment variables{};                                    // for `run`
  std::map<std::string, Environment> variables_by_adapter{};  // by a pattern for its name, driver, model or board id
  Strings withheld_variables{};                               // the names of those that a snapshot left out

  // These are of the whole file, so that a mistake in one host's section is reported on every host.
  std::vector<NamedRule> named_rules{};
  std::vector<UnusableName> unusable_names{};
  std::optional<unsigned> misplaced_key_line{};  // where redact_key stands among the variables
  std::optional<double> least_gbps{};            // that a ping must reach
  std::optional<double> most_latency_us{};
  std::string history{};     // the folder of the records, if it is not the usual one
  std::string redact_key{};  // a secret, which is never stored or shown
};

}  // namespace ibdoctor
