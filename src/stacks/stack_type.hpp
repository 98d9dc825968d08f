#pragma once

#include "model/circumstance.hpp"
#include "model/finding.hpp"
#include "model/ping.hpp"
#include "model/verdict.hpp"
#include "ports/families.hpp"
#include "stacks/libraries.hpp"

// The interface that each stack fills in. The rest of the code asks this, and names no stack.
namespace ibdoctor::stacks {

class LineReader;
class Settings;
struct Draft;
struct Route;
struct Routing;
struct Situation;

enum class Role {
  mpi,
  transport,    // carries an MPI's traffic, or a program's own
  collectives,  // has transports of its own beside MPI, and may be loaded by a program at any time
};

// How the stack is found among a program's libraries.
struct Recognition {
  Names libraries{};    // how the names of its main library start
  Names linked_into{};  // other projects' libraries that have it built in
  Names helpers{};      // its libraries that tell nothing, and so are not opened
  Names packages{};     // parts of its packages' names
  // The Python package that brings it along, and its library there that needs the stack.
  std::string_view python_package{};
  std::string_view python_library{};
  // Fills in the version and the components. False if the library is another stack's, as a libmpi.so may be.
  bool (*identify)(Libraries& libraries, const Library& library, Stack& stack) = nullptr;
  // Fills in the components of upstream's default build, beside the other stacks that --stack has named.
  void (*assume)(Stack& stack, const Strings& named) = nullptr;
};

// How its library is asked what it can drive, where the model cannot know. That happens in a child process.
struct Inquiry {
  using Symbols = std::function<void*(const char* name, const char* version)>;

  Names without{};  // variables that would narrow the answer
  std::optional<std::vector<Offer>> (*ask)(const Symbols& symbols) = nullptr;
};

// What the paths of configuration files depend on. Empty if unknown.
struct Places {
  std::string home{};
  std::string working{};
};

struct ConfigFile {
  std::string path{};
  SettingLayer layer{};
  std::vector<Setting> (*parse)(std::string_view text, const std::string& path) = nullptr;
};

// The file of an installation that reaches all of its jobs.
struct SystemFile {
  std::string path{};
  std::string_view equals{};  // what stands between a name and its value
  Place new_lines{};
};

// The installation's own program that lists every parameter with its default.
struct ListingTool {
  Names command{};
  Names environment{};               // assignments that keep files of settings from changing the list
  std::string_view plugin_folder{};  // beside the library
  // The files that could make it load other code.
  Strings (*trusted_files)(const Stack& stack) = nullptr;
  std::vector<Setting> (*parse)(std::string_view output) = nullptr;
};

// The stack's parameters, and where their values come from.
struct Configuration {
  Names prefixes{};  // of its variables
  // If set, its parameters have lower-case names, and this in front makes a variable of one.
  std::string_view parameter_prefix{};
  // The usual spelling of a parameter. Any other spelling beats the usual one.
  std::string_view (*usual_spelling)(std::string_view name) = nullptr;
  // The names that people set, and valid ones close to them, separated by blanks. Misspellings are held against these.
  std::string_view well_known{};
  Names never_misspelt{};  // prefixes of names that only look like well-known ones
  Names steering{};        // those that choose a port or a transport
  Names set_per_job{};     // patterns for those that a launcher sets anew for each rank or job
  // The values by which a variable can undo a file's setting, where an empty one does not.
  std::initializer_list<std::pair<std::string_view, std::string_view>> defaults{};

  std::string (*usual_folder)(const Libraries& files) = nullptr;  // for an installation that names none
  // The strongest first. They need not exist.
  std::vector<ConfigFile> (*files)(const Stack& stack, const Settings& settings, const Places& places) = nullptr;
  std::optional<SystemFile> (*system_file)(const Stack& stack) = nullptr;
  ListingTool tool{};
};

// A setting that lists the adapters or ports to use, as in "mlx5_0:1,mlx5_1". A "^" in front turns it round.
struct DeviceSetting {
  std::string_view name{};
  bool excludes = false;
  std::string_view separators = ",";           // the first is the usual one
  bool names_adapters = false;                 // it takes no port numbers
  std::optional<Version> takes_list_from{};    // earlier releases take the whole value as one name
  std::optional<Version> negates_from{};       // earlier releases take the "^" as part of a name
  std::optional<Version> needs_port_before{};  // an adapter's bare name matches only from this release on
  bool matches_prefixes = false;
  std::string_view exact_mark{};  // in front of the list, this turns the matching of prefixes off
  bool takes_interfaces = false;  // an IP interface in the list means TCP
};

struct GidSetting {
  std::string_view name{};
  std::string_view automatic = "0";  // the value that restores its own choice
  bool must_be_unset = false;        // in some releases no value does that
  bool chooses_well = false;         // so no setting is better than the right index
  bool is_for_roce_only = false;
  // Earlier releases take index 0 by default, and pass any value on to verbs.
  std::optional<Version> chooses_from{};
};

struct PkeySetting {
  std::string_view name{};
  bool is_index = false;        // and not the key
  bool is_hexadecimal = false;  // even without "0x"
  bool refuses_top_bit = false;
  bool defaults_to_first = false;  // without it, the stack takes index 0 even if that is a limited key
};

// How the stack is told which ports to use, where it opens them itself.
struct PortSettings {
  std::string_view title{};      // of the part that opens them, if that is not the whole stack
  std::string_view component{};  // which must be built for these settings to be read
  bool is_optional = false;      // the stack may leave the traffic to another stack instead
  bool tries_every_port = false;
  std::initializer_list<DeviceSetting> devices{};
  GidSetting gid{};
  PkeySetting pkey{};
  std::string_view path_mtu{};
};

// The launcher that comes with an MPI library.
struct Mpirun {
  std::string_view name{};             // as snapshots store it
  Names programs{};                    // other than mpirun and mpiexec
  Names daemons{};                     // what it starts on each node
  Names rank_marks{};                  // variables that all its ranks have, and no others
  Names libraries{};                   // the MPI libraries to look for in its installation
  std::string_view runtime_library{};  // one that it loads, and that lies beside those
  // Whether the program at that path, which has been loaded, is this launcher.
  std::optional<Confidence> (*recognise)(const Libraries& libraries, const std::string& path) = nullptr;

  // Options go by their names without dashes.
  Names host_options{};
  std::string_view options_with_value{};  // separated by blanks
  Names unfollowed_options{};             // they change the job's settings in a way that is not read
  // Reads an option that sets variables. False for any other.
  bool (*read_option)(const std::string& name, LineReader& reader) = nullptr;

  // If set, only its own stack's variables reach other nodes over ssh, and this option adds one.
  std::string_view forwarding_option{};
  // If set, it starts only programs that speak this interface, and its own MPI starts under no other mpirun.
  std::string_view only_interface{};

  // For an mpirun that `cluster` cannot start with -hosts and -ppn.
  Names version_marks{};                                                   // one is in what --version prints
  Strings (*once_per_host)(const Strings& hosts, bool as_root) = nullptr;  // the options for one rank on each
};

// The variables that tell a rank its place in the job.
struct RankVariables {
  std::string_view rank{};
  std::string_view size{};
  std::string_view local_rank{};
  std::string_view local_size{};
};

// What `run` does for the stack.
struct Pinning {
  // Tells it the draft's ports. Without this, its first device setting gets all the rails.
  void (*ports)(Draft& draft) = nullptr;
  // The ways to make it use those ports and nothing slower, the best first. Without this, it is left as it is.
  std::vector<Draft> (*transports)(const Draft& draft, const Stack& stack) = nullptr;
  // For --allow-tcp on a node without RDMA.
  void (*tcp)(Draft& draft, const Stack& stack) = nullptr;
};

// A setting for IP interfaces that does not fit the host.
struct InterfaceFault {
  Setting setting{};
  std::string what{};
  bool is_fatal = true;
  bool matters = true;  // the job uses that setting
  bool is_exclusion = false;
};

// No value restores the default.
struct SettingEdit {
  std::string name{};
  std::optional<std::string> value{};
};

// What a release lacks for a port.
struct Shortfall {
  Version mended_in{};
  std::string what{};  // such as "the speed of mlx5_0:1"
  std::string effect{};
  Severity severity = Severity::note;
};

// Whether ranks on one node copy straight from each other's memory.
enum class DirectCopy { where_possible, always, never };

// Questions that rules ask of every stack. Most stacks have nothing to say to most of them.
struct Behaviour {
  std::vector<InterfaceFault> (*interface_faults)(const Situation& node, const Verdict& verdict) = nullptr;
  // If the job would try every IP interface: the setting that limits it to some. Otherwise empty.
  std::string_view (*unlimited_interfaces)(const Situation& node, const Verdict& verdict) = nullptr;
  DirectCopy (*direct_copy)(const Situation& node, const Verdict& verdict) = nullptr;
  // The setting that leaves it no connection scheme but rdmacm.
  std::optional<Setting> (*forced_rdmacm)(const Settings& settings) = nullptr;
  // Why it would not use a scheme that works. Empty if it would.
  std::string (*remark_on_scheme)(Scheme scheme, PortRef port) = nullptr;
  // The values of srun --mpi that it can start under, the best first. "any" needs no plug-in.
  std::optional<Strings> (*startup_interfaces)(const Stack& stack) = nullptr;
  // Changes that may get a job onto RDMA, besides lifting the restrictions that its route has met.
  std::vector<SettingEdit> (*edits_for_rdma)(const Situation& node) = nullptr;
  // Nothing if the release knows the port well enough.
  std::optional<Shortfall> (*shortfall)(Version version, PortRef port) = nullptr;
  // The fix in a form that is safe for all jobs of the installation. Nothing if there is none.
  std::optional<Fix> (*fix_for_all_jobs)(const Situation& node, Fix fix) = nullptr;
};

// What advice may want of a stack.
enum class Aim {
  fewer_queue_pairs,
  no_direct_copy,
  safe_fork,
  shared_contexts,
  no_ib_ucm,
  rdma_build,
  list_foreign_fabrics,
  fitting_provider,
  fewer_regions,
  same_rail,
  longer_timeout,
  native_fabric,
};

// How advice names the stack's settings when only a log is known. Empty where there is nothing to recommend.
struct Words {
  std::string_view device{};
  std::string_view gid{};
  std::string_view transport{};
  std::string_view transport_without_queue_pairs{};
  std::string_view interface{};
  std::string_view debug_output{};
  std::string_view srun_option{};
  std::string_view no_gpudirect{};
  std::string_view rdma_cm_user{};  // its part that always connects through rdma_cm
  std::string_view ib_ucm_user{};   // its releases that need that module
  std::string_view effect_of_wrong_port{};
  std::string_view effect_of_wrong_gid{};
  // How to get a build with RDMA from each package manager.
  std::initializer_list<std::pair<Circumstance, std::string_view>> rdma_variants{};
};

// Patterns, as in signatures, for what the stack prints about itself. Its messages are the .toml files in its folder.
struct Output {
  std::string_view version{};  // captures {version}
  std::string_view
      component{};  // a line of its tool's list; captures `component`, and any `framework`, {device} and {port}
  std::string_view label{};  // starts its messages as a host's name would
};

// All that ibdoctor knows about one kind of stack. Only the name, the title and the role are required.
struct StackType {
  std::string_view name{};  // as in --stack, JSON and snapshots
  std::string_view title{};
  Role role{};
  ports::Path path = ports::Path::verbs;  // of the adapters that it opens itself
  bool drives_efa = false;
  Recognition recognition{};
  Inquiry inquiry{};
  Configuration configuration{};
  PortSettings ports{};
  const Mpirun* mpirun = nullptr;
  RankVariables ranks{};
  // Where it would send traffic between nodes, if it is the job's topmost stack.
  Route (*route)(const Routing& routing, const Stack& stack) = nullptr;
  Pinning pinning{};
  Behaviour behaviour{};
  // Empty if it has no way to that aim.
  Fix (*steps_for)(Aim aim, std::optional<Version> version) = nullptr;
  Words words{};
  Output output{};

  // "openib", or else its title.
  std::string_view port_user() const { return ports.title.empty() ? title : ports.title; }
};

}  // namespace ibdoctor::stacks
