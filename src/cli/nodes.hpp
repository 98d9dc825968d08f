#pragma once

#include "cli/common.hpp"
#include "cluster/gather.hpp"

// What the commands share that work on many nodes.
namespace ibdoctor::cli {

// That of --launcher, or else the `usual` one.
cluster::Launcher launcher_for(const Options& options, const std::string& usual);
// Throws an Error if the launcher needs some, and none are named.
Strings chosen_nodes(const Options& options, const cluster::Launcher& launcher);
Strings beyond_allocation(const Strings& hosts);

// The options that say whose job is judged, and the launch line, for a copy of this program.
Strings subject_arguments(const Options& options);
Strings snapshot_arguments(const Options& options);

// Shows its progress, and survives one Ctrl-C. Nodes that Slurm would not give at once are among the silent ones.
cluster::Gathered gather_from(cluster::Launcher& launcher, Strings hosts, const Strings& arguments,
                              const Options& options);

// No snapshot holds the key, so one that is redacted later gets this host's. Empty if there is none.
std::string redact_key_for(const Options& options);

// `fix -w`.
int fix_nodes(const Options& options);

}  // namespace ibdoctor::cli
