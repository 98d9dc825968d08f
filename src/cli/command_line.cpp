#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "cli/common.hpp"
#include "model/fabric.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

constexpr const char* k_footer = R"(Examples:
  srun ibdoctor                      check a compute node from inside a job
  ibdoctor explain slurm-4312.out    say what a job's output means
  ibdoctor rules memlock-limited     read about a finding

With no command, ibdoctor runs 'check'. 'ibdoctor COMMAND --help' lists a command's options.
Exit status: 0 nothing above a note, 1 warnings, 2 errors, 3 could not run.)";

class Parser {
 public:
  explicit Parser(std::string_view first_word) {
    m_app.set_version_flag("--version", "ibdoctor " IBDOCTOR_VERSION)->description("Print the version");
    m_app.footer(k_footer)->require_subcommand(0, 1);

    constexpr auto k_definitions = std::to_array<std::pair<std::string_view, void (Parser::*)()>>({
        {"check", &Parser::define_check},
        {"explain", &Parser::define_explain},
        {"params", &Parser::define_params},
        {"run", &Parser::define_run},
        {"ps", &Parser::define_ps},
        {"ping", &Parser::define_ping},
        {"cluster", &Parser::define_cluster},
        {"snapshot", &Parser::define_snapshot},
        {"diff", &Parser::define_diff},
        {"fix", &Parser::define_fix},
        {"rules", &Parser::define_rules},
    });
    // `run` starts once for each rank, so a command that is named defines only itself.
    const bool is_named = std::ranges::any_of(k_definitions, [&](const auto& one) { return one.first == first_word; });
    for (const auto& [name, define] : k_definitions) {
      if (!is_named || name == first_word) (this->*define)();
    }
  }

  int carry_out(Strings arguments) {
    const bool about_program = !arguments.empty() && is_one_of(arguments[0], {"-h", "--help", "--version"});
    if (!about_program && (arguments.empty() || arguments[0].starts_with('-')))
      arguments.insert(arguments.begin(), "check");
    if (!about_program) require_command(arguments[0]);
    if (const auto dashes = std::ranges::find(arguments, "--");
        dashes != arguments.end() && contains(m_take_launch_line, arguments[0])) {
      m_options.launch_line.assign(dashes + 1, arguments.end());
      arguments.erase(dashes, arguments.end());
    }
    try {
      m_app.parse(Strings(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::Success& request) {
      std::ostringstream text;
      m_app.exit(request, text);
      print(text.str());
      return 0;
    } catch (const CLI::ExtrasError&) {
      refuse_extra(*m_app.get_subcommand(arguments[0]));
    }
    return m_commands.at(arguments[0])(m_options);
  }

 private:
  using Command = int (*)(const Options&);

  void define_check() {
    CLI::App& command = add("check", check, "Would a job started from here use RDMA? If not, why?",
                            "srun ibdoctor check\n  ibdoctor check --why -- mpirun --mca pml ucx ./app\n  "
                            "ibdoctor check --root sosreport/ --stack openmpi@4.1.4 --stack ucx@1.13.1");
    add_launch_line(command);
    command.add_flag("--why", m_options.why, "List each transport and port, with why it is taken or dropped");
    add_sources(command);
    add_interval(command);
    add_ignore(command);
    add_format(command);
  }

  void define_explain() {
    CLI::App& command = add("explain", explain, "What does this log, ticket or pasted output mean?",
                            "ibdoctor explain slurm-4312.out\n  mpirun ./app 2>&1 | ibdoctor explain --here");
    command.add_option("FILE", m_options.operands, "Logs to read; standard input if there is none")->type_name("");
    add_sources(command);
    command.add_flag("--here", m_options.here, "Settle an ambiguous log with this node's facts")
        ->excludes("--root", "--from");
    command.add_option("--signatures", m_options.signatures, "Know these messages too; repeatable")
        ->type_name("FILE")
        ->allow_extra_args(false);
    add_ignore(command);
    add_format(command);
  }

  void define_params() {
    CLI::App& command = add("params", params, "Which settings are in force, and where did each come from?",
                            "ibdoctor params btl\n  ibdoctor params -- mpirun --mca pml ucx -x UCX_TLS=rc ./app");
    command.add_option("PATTERN", m_options.operands, "Only names that contain this; * and ? match as in a shell")
        ->type_name("")
        ->expected(0, 1);
    command.add_flag("--all", m_options.all, "Add the defaults, from the installation's ompi_info and ucx_info");
    add_launch_line(command);
    add_sources(command);
    add_format(command);
  }

  void define_run() {
    CLI::App& command = add("run", run, "Start a rank on this node's right port, or stop",
                            "mpirun ibdoctor run -- ./app\n  eval \"$(ibdoctor run --dry-run)\"");
    m_take_launch_line.emplace_back("run");
    command.add_flag("--dry-run", m_options.dry_run, "Print the variables instead of starting the program after --");
    command.add_flag("--allow-tcp", m_options.allow_tcp, "Warn and go on if the node cannot use RDMA");
    command.add_option("--bind", m_options.bind, "Keep all equal rails, or those on the rank's NUMA node")
        ->type_name("")
        ->check(CLI::IsMember({"all", "nearest"}));
    add_sources(command);
    add_format(command);
  }

  void define_ps() {
    CLI::App& command = add("ps", ps, "Is the job that is running now on RDMA?", "ssh node07 ibdoctor ps");
    command.add_option("PID", m_options.operands, "The processes to watch; all MPI and NCCL ones if there is none")
        ->type_name("");
    command.add_option("--interval", m_options.watch, "Watch for this long (1)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.01, 86400.0).description(""));
    add_site(command);
    add_ignore(command);
    add_format(command);
  }

  void define_ping() {
    CLI::App& command = add("ping", ping, "Which connection schemes really work to that node, and how fast?",
                            "ibdoctor ping node07\n  ibdoctor ping --sweep --port mlx5_1:1,mlx5_0:1 node07");
    command.add_option("HOST", m_options.operands, "The far node")->type_name("")->expected(0, 1);
    command.add_option("--port", m_options.ports, "The port at both ends, or here and there")
        ->type_name("PORT[,PORT]")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("--gid", m_options.gids, "The GID index at both ends, or here and there")
        ->type_name("INDEX[,INDEX]")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::Range(0, 255).description(""));
    command.add_flag("--all-ports", m_options.all, "Try every usable port of both nodes");
    command.add_flag("--sweep", m_options.sweep, "Measure messages from 1 byte to 1 MiB");
    command
        .add_option("--launcher", m_options.launcher, "What starts the far end; srun inside an allocation, else ssh")
        ->type_name("")
        ->check(CLI::IsMember({"ssh", "srun"}));
    command.add_flag("--listen", m_options.listen, "Be the far end of one test, and print its ticket")
        ->excludes("HOST");
    command.add_flag("--tethered", m_options.tethered, "With --listen: end when standard input does")
        ->needs("--listen");
    command.add_flag("--ticket", m_options.ticket, "Use a far end that listens; its ticket comes on standard input")
        ->excludes("--launcher");
    add_framed(command);
    add_site(command);
    add_ignore(command);
    add_format(command);
  }

  void define_cluster() {
    CLI::App& command = add("cluster", check_cluster, "Which nodes are broken or unlike the rest?",
                            "ibdoctor cluster -w 'node[01-32]' --save monday\n  ibdoctor cluster --from monday "
                            "--format html >monday.html\n  "
                            "salloc -N 8 ibdoctor cluster --ping");
    command.add_option("-w,--nodes", m_options.nodes, "The nodes; those of the current allocation if none are named")
        ->type_name("SET")
        ->allow_extra_args(false);
    command.add_option("--hostfile", m_options.host_file, "Take the nodes from this file")
        ->type_name("FILE")
        ->excludes("-w");
    command.add_option("-p,--partition", m_options.partition, "Take the nodes of this Slurm partition")
        ->type_name("NAME");
    command
        .add_option("--launcher", m_options.launcher,
                    "srun, mpirun, blaunch, clush, pdsh, ssh, or a line with {host} or {hosts}")
        ->type_name("LAUNCHER");
    command.add_option("--timeout", m_options.timeout, "Give up on a node after this long (60)")
        ->type_name("SECONDS")
        ->check(CLI::Range(1, 86400).description(""));
    command.add_option("--fanout", m_options.fan_out, "Keep this many connections, or pairs, going at once (64)")
        ->type_name("COUNT")
        ->check(CLI::Range(1, 1024).description(""));
    command.add_option("--save", m_options.save, "Keep the snapshots in this new folder")->type_name("DIR");
    command.add_flag("--ping", m_options.ping, "Also test real connections, in rounds of pairs");
    command.add_flag("--all-pairs", m_options.all, "With --ping: test every pair, for small sets")->needs("--ping");
    command.add_flag("-y,--yes", m_options.yes, "With --ping: do not ask before loading the fabric");
    command.add_flag("--dry-run", m_options.dry_run, "Print the nodes and the launcher's line, and run nothing");
    command.add_option("--from", m_options.from, "Judge a folder of snapshots instead")
        ->type_name("DIR")
        ->check(not_empty())
        ->excludes("-w", "--hostfile", "-p", "--launcher", "--save", "--ping", "--dry-run");
    add_launch_line(command);
    add_subject(command);
    add_interval(command);
    add_ignore(command);
    add_format(command, {"text", "json", "html"});
  }

  void define_diff() {
    CLI::App& command =
        add("diff", diff, "What changed?", "ibdoctor diff before.json\n  ibdoctor diff monday/ friday/");
    command
        .add_option("PATH", m_options.operands,
                    "Two snapshots or two folders; with one snapshot, this node is the second")
        ->type_name("")
        ->expected(1, 2)
        ->required();
    add_root(command);
    add_subject(command);
    add_ignore(command);
    add_format(command);
  }

  void define_snapshot() {
    CLI::App& command =
        add("snapshot", snapshot, "Save a node's facts as JSON", "srun ibdoctor snapshot -o node07.json");
    command.add_option("-o,--output", m_options.output, "Write to this file instead of standard output")
        ->type_name("FILE");
    add_framed(command);
    add_launch_line(command);
    add_sources(command);
    add_interval(command);
  }

  void define_fix() {
    CLI::App& command = add("fix", fix, "Show, make or take back the repair",
                            "ibdoctor fix\n  sudo ibdoctor fix --apply --restart\n  "
                            "ibdoctor fix --root /images/compute --emit ansible >rdma.yml");
    command.add_flag("--apply", m_options.apply, "Carry out the plan, and check again");
    command.add_flag("--restart", m_options.restart, "Also restart daemons, unless that would end jobs or containers");
    command.add_flag("--unsafe", m_options.unsafe, "Also widen access, and edit the site's own files");
    command.add_option("--only", m_options.only, "Repair only these rules' findings, notes included")
        ->type_name("ID,...")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_launch_line(command);
    add_root(command);
    add_subject(command);
    add_ignore(command);
    add_format(command);
    command.add_option("--emit", m_options.emit, "Print the plan as a script or a playbook")
        ->type_name("")
        ->check(CLI::IsMember({"sh", "ansible"}))
        ->excludes("--apply", "--restart", "--format");
    command.add_flag("--undo", m_options.undo, "Take back all that --apply has changed")
        ->excludes("--apply", "--emit", "--only", "--restart");
  }

  void define_rules() {
    CLI::App& command = add("rules", list_rules, "What does this finding mean?", "ibdoctor rules memlock-limited");
    command.add_option("ID", m_options.operands, "The rule to show; a list of all if there is none")->type_name("");
    add_format(command);
  }

  CLI::App& add(const std::string& name, Command command, const std::string& question, const std::string& examples) {
    m_commands[name] = command;
    return *m_app.add_subcommand(name, question)->footer("Examples:\n  " + examples);
  }

  static CLI::Validator not_empty() {
    return {[](const std::string& path) { return path.empty() ? "the path is empty" : ""; }, ""};
  }

  // Between `cluster` and the copies of this program that it starts.
  void add_framed(CLI::App& command) { command.add_flag("--framed", m_options.framed)->group(""); }

  void add_root(CLI::App& command) {
    command
        .add_option("--root", m_options.root,
                    "Read a saved tree (a capture, an image, a sos report) instead of this host")
        ->type_name("DIR")
        ->check(not_empty());
  }

  void add_sources(CLI::App& command) {
    add_root(command);
    command.add_option("--from", m_options.from, "Read a snapshot instead of this host")
        ->type_name("FILE")
        ->check(not_empty())
        ->excludes("--root");
    add_subject(command);
  }

  void add_subject(CLI::App& command) {
    command
        .add_option("--stack", m_options.stacks,
                    "Judge for this stack, such as openmpi@4.1.4 or ucx@1.13.1; repeatable")
        ->type_name("NAME[@VERSION]")
        ->allow_extra_args(false);
    CLI::Option* user = command.add_option("--user", m_options.user, "Judge for a job of this user")->type_name("NAME");
    if (command.get_option_no_throw("--from") != nullptr) user->excludes("--from");
    add_site(command);
    command.add_flag("--no-probe", m_options.no_probe, "Only read files; do not open the adapters");
  }

  void add_site(CLI::App& command) {
    const auto fault_in = [](const std::string& fabric) {
      return is_fabric(fabric) ? "" : fmt::format("'{}' {}", fabric, k_no_fabric);
    };
    command.add_option("--config", m_options.config, "The site file, instead of /etc/ibdoctor.toml")->type_name("FILE");
    command.add_option("--fabric", m_options.fabric, "The job's network: ib, roce, an IP subnet or a subnet prefix")
        ->type_name("FABRIC")
        ->check(fault_in);
  }

  void add_launch_line(CLI::App& command) {
    m_take_launch_line.push_back(command.get_name());
    command.footer("After --, a program or a whole launch line is read, and not run.\n\n" + command.get_footer());
  }

  void add_interval(CLI::App& command) {
    command.add_option("--interval", m_options.interval, "Watch the error counters for this long")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 86400.0).description(""))
        ->excludes("--from");
  }

  void add_ignore(CLI::App& command) {
    command.add_option("--ignore", m_options.ignore, "Leave out these rules' findings")
        ->type_name("ID,...")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  void add_format(CLI::App& command, const Strings& formats = {"text", "json"}) {
    command.add_option("--format", m_options.format, "The form of the output")
        ->type_name("")
        ->check(CLI::IsMember(formats));
  }

  static std::string suggestion(const std::string& word, const Strings& names, const std::string& help) {
    const auto guess = nearest(word, names);
    return guess ? fmt::format("did you mean {}?", *guess) : fmt::format("see '{} --help'", help);
  }

  void require_command(const std::string& word) const {
    if (m_commands.contains(word)) return;
    const Strings names = map_to(m_commands, [](const auto& command) { return command.first; });
    throw Error("unknown command '{}'; {}", word, suggestion(word, names, "ibdoctor"));
  }

  [[noreturn]] void refuse_extra(const CLI::App& command) const {
    const std::string word = m_app.remaining(true).front();
    const Strings names = map_to(command.get_options(), [](const CLI::Option* option) { return option->get_name(); });
    throw Error("{} '{}'; {}", word.starts_with('-') ? "unknown option" : "unexpected argument", word,
                suggestion(std::string(cut(word, "=").first), names, "ibdoctor " + command.get_name()));
  }

  CLI::App m_app{"Gets MPI jobs onto InfiniBand and RoCE, and says why when they are not.", "ibdoctor"};
  Options m_options;
  Strings m_take_launch_line;
  std::map<std::string, Command> m_commands;
};

}  // namespace

int run_command_line(Strings arguments) {
  Parser parser(arguments.empty() ? "" : arguments.front());
  return parser.carry_out(std::move(arguments));
}

}  // namespace ibdoctor::cli
