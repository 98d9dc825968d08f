#include "cli/commands.hpp"

#include "model/fabric.hpp"

namespace ibdoctor::cli {
namespace {

constexpr const char* k_footer = R"(Examples:
  srun ibdoctor                      check a compute node from inside a job
  ibdoctor explain slurm-4312.out    say what a job's output means
  ibdoctor rules memlock-limited     read about a finding

With no command, ibdoctor runs 'check'.
'ibdoctor COMMAND --help' lists a command's options, and --version the release.
Exit status: 0 nothing above a note, 1 warnings, 2 errors, 3 could not run.)";

}  // namespace

Commands::Commands()
    : app("Gets MPI and NCCL jobs onto InfiniBand and RoCE, and says why when they are not.", "ibdoctor") {
  app.set_version_flag("--version", "ibdoctor " IBDOCTOR_VERSION)->description("Print the version");
  app.footer(k_footer)->require_subcommand(0, 1);
}

CLI::App& Commands::add(const std::string& name, Command command, const std::string& question,
                        const std::string& examples) {
  actions[name] = command;
  return *app.add_subcommand(name, question)->footer("Examples:\n  " + examples);
}

CLI::Validator not_empty() {
  return {[](const std::string& path) { return path.empty() ? "the path is empty" : ""; }, ""};
}

// Between `cluster` and the copies of this program that it starts.
void Commands::add_framed(CLI::App& command) {
  command.add_flag("--framed", options.framed)->group("");
}

void Commands::add_root(CLI::App& command) {
  command
      .add_option("--root", options.root, "Read a saved tree (a capture, an image, a sos report) instead of this host")
      ->type_name("DIR")
      ->check(not_empty());
}

void Commands::add_sources(CLI::App& command) {
  add_root(command);
  command.add_option("--from", options.from, "Read a snapshot instead of this host")
      ->type_name("FILE")
      ->check(not_empty())
      ->excludes("--root");
  add_subject(command);
}

void Commands::add_subject(CLI::App& command) {
  command
      .add_option("--stack", options.stacks, "Judge for this stack, such as openmpi@4.1.4 or ucx@1.13.1; repeatable")
      ->type_name("NAME[@VERSION]")
      ->allow_extra_args(false);
  CLI::Option* user = command.add_option("--user", options.user, "Judge for a job of this user")->type_name("NAME");
  if (command.get_option_no_throw("--from") != nullptr) user->excludes("--from");
  add_site(command);
  add_no_probe(command);
}

void Commands::add_no_probe(CLI::App& command) {
  command.add_flag("--no-probe", options.no_probe, "Only read files; do not open the adapters");
}

void Commands::add_config(CLI::App& command) {
  command.add_option("--config", options.config, "The site file, instead of /etc/ibdoctor.toml")
      ->type_name("FILE")
      ->check(not_empty());
}

void Commands::add_site(CLI::App& command) {
  const auto fault_in = [](const std::string& fabric) {
    return is_fabric(fabric) ? "" : fmt::format("'{}' {}", fabric, k_no_fabric);
  };
  add_config(command);
  command.add_option("--fabric", options.fabric, "The job's network: ib, roce, an IP subnet or a subnet prefix")
      ->type_name("FABRIC")
      ->check(fault_in);
}

void Commands::add_launch_line(CLI::App& command) {
  take_launch_line.push_back(command.get_name());
  command.footer("After --, a program or a whole launch line is read, and not run.\n\n" + command.get_footer());
}

void Commands::add_interval(CLI::App& command) {
  command.add_option("--interval", options.interval, "Watch the error counters for this long")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 86400.0).description(""))
      ->excludes("--from");
}

void Commands::add_nodes(CLI::App& command, const std::string& which) {
  command.add_option("-w,--nodes", options.nodes, which)->type_name("SET")->allow_extra_args(false);
  command
      .add_option("--launcher", options.launcher,
                  "srun, mpirun, blaunch, clush, pdsh, ssh, or a line with {host} or {hosts}")
      ->type_name("LAUNCHER");
  command.add_option("--timeout", options.timeout, "Give up on a node after this long (60)")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, 86400).description(""));
  command.add_option("--fanout", options.fan_out, "Keep this many connections, or pairs, going at once (64)")
      ->type_name("COUNT")
      ->check(CLI::Range(1, 1024).description(""));
}

CLI::Option* Commands::add_job(CLI::App& command, const std::string& purpose) {
  const auto fault_in = [](const std::string& id) { return id.empty() ? "the id is empty" : ""; };
  return command.add_option("--job", options.job, purpose)->type_name("ID")->check(fault_in);
}

void Commands::add_ignore(CLI::App& command) {
  command.add_option("--ignore", options.ignore, "Leave out these rules' findings")
      ->type_name("ID,...")
      ->delimiter(',')
      ->allow_extra_args(false);
}

void Commands::add_format(CLI::App& command, const Strings& formats) {
  command.add_option("--format", options.format, "The form of the output")
      ->type_name("")
      ->check(CLI::IsMember(formats));
}

}  // namespace ibdoctor::cli
