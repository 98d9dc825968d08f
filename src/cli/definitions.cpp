// Each command's options and help. The man pages and the shells' completion are made from these too.
#include "cli/commands.hpp"
#include "util/lists.hpp"

namespace ibdoctor::cli {
namespace {

void define_check(Commands& all) {
  CLI::App& command =
      all.add("check", check, "Would a job started from here use RDMA? If not, why?",
              "srun ibdoctor check\n  ibdoctor check job.sh\n  ibdoctor check --why -- mpirun --mca pml ucx ./app\n  "
              "ibdoctor check --root sosreport/ --stack openmpi@4.1.4 --stack ucx@1.13.1");
  command.add_option("SCRIPT", all.options.operands, "A batch script or a wrapper, to be read and not run")
      ->type_name("")
      ->expected(0, 1);
  all.add_launch_line(command);
  command.add_flag("--why", all.options.why, "List each transport and port, with why it is taken or dropped");
  all.add_sources(command);
  all.add_interval(command);
  all.add_ignore(command);
  all.add_format(command, {"text", "json", "nagios", "prometheus"});
}

void define_explain(Commands& all) {
  CLI::App& command = all.add("explain", explain, "What does this log, ticket or pasted output mean?",
                              "ibdoctor explain slurm-4312.out\n  mpirun ./app 2>&1 | ibdoctor explain --here");
  command.add_option("FILE", all.options.operands, "Logs, or folders of them; standard input if there is none")
      ->type_name("");
  command.add_flag("--verbose", all.options.verbose, "Show every finding in full");
  all.add_sources(command);
  command.get_option("--from")->type_name("PATH")->description(
      "Use the facts of a snapshot, or each host's own from a folder of them");
  command.add_flag("--here", all.options.here, "Settle an ambiguous log with this node's facts")
      ->excludes("--root", "--from");
  all.add_job(command, "Add what the history holds of this job");
  command.add_option("--signatures", all.options.signatures, "Know these messages too; repeatable")
      ->type_name("FILE")
      ->allow_extra_args(false);
  all.add_ignore(command);
  all.add_format(command);
}

void define_params(Commands& all) {
  CLI::App& command = all.add("params", params, "Which settings are in force, and where did each come from?",
                              "ibdoctor params btl\n  ibdoctor params -- mpirun --mca pml ucx -x UCX_TLS=rc ./app");
  command.add_option("PATTERN", all.options.operands, "Only names that contain this; * and ? match as in a shell")
      ->type_name("")
      ->expected(0, 1);
  command.add_flag("--all", all.options.all, "Add the defaults, from the installation's ompi_info and ucx_info");
  all.add_launch_line(command);
  all.add_sources(command);
  all.add_format(command);
}

void define_run(Commands& all) {
  CLI::App& command = all.add("run", run, "Start a rank on this node's right port, or stop",
                              "mpirun ibdoctor run -- ./app\n  lines=$(ibdoctor run --dry-run) && eval \"$lines\"");
  all.take_launch_line.emplace_back("run");
  command.add_flag("--dry-run", all.options.dry_run, "Print the variables instead of starting the program after --");
  command.add_flag("--allow-tcp", all.options.allow_tcp, "Warn and go on if the node cannot use RDMA");
  command.add_option("--bind", all.options.bind, "Keep all equal rails, or those on the rank's NUMA node")
      ->type_name("")
      ->check(CLI::IsMember({"all", "nearest"}));
  all.add_sources(command);
  all.add_format(command, {"text", "json", "prolog"});
}

void define_ps(Commands& all) {
  CLI::App& command =
      all.add("ps", ps, "Is the job that is running now on RDMA?", "ibdoctor ps --job 4312\n  ssh node07 ibdoctor ps");
  command.add_option("PID", all.options.operands, "The processes to watch; all MPI and NCCL ones if there is none")
      ->type_name("");
  command.add_option("--interval", all.options.watch, "Watch for this long (1)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.01, 86400.0).description(""));
  all.add_job(command, "Look at this job, on all of its nodes")->excludes("PID");
  all.add_nodes(command, "With --job: its nodes, where Slurm cannot name them");
  command.get_option("-w")->needs("--job");
  all.add_framed(command);
  all.add_site(command);
  all.add_ignore(command);
  all.add_format(command);
}

void define_watch(Commands& all) {
  CLI::App& command =
      all.add("watch", watch, "What did this job really use, and what happened on the links?",
              "ibdoctor watch -- srun ./app\n  ibdoctor watch -o report.json --format json -- mpirun ./app\n  "
              "ibdoctor watch\n\nWith a command, the exit status is that command's. Without one, the "
              "ports are shown live.");
  all.take_launch_line.emplace_back("watch");
  command.add_option("-o,--output", all.options.output, "Save the report in this file")
      ->type_name("FILE")
      ->check(not_empty());
  all.add_nodes(command, "The job's nodes, if neither an allocation nor the launch line names them");
  command.remove_option(command.get_option("--timeout"));
  command.add_option("--interval", all.options.watch, "Without a command: show the rates this often (1)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.01, 86400.0).description(""));
  command.add_option("--count", all.options.count, "Without a command: stop after this many tables")
      ->type_name("COUNT");
  all.add_framed(command);
  command.add_option("--mark", all.options.mark)->group("");
  command.add_option("--age", all.options.age)->group("");
  all.add_root(command);
  all.add_site(command);
  all.add_ignore(command);
  all.add_format(command);
}

void define_history(Commands& all) {
  CLI::App& command =
      all.add("history", history, "Which past jobs ran over TCP, and which ports flapped or counted errors?",
              "ibdoctor history --job 4312\n  ibdoctor history --since 2d -w 'node[01-32]'\n  "
              "sudo ibdoctor history --record");
  all.add_job(command, "Only what touched this job");
  command
      .add_option("--since", all.options.since, "Only from then on, such as 2h, 3d, yesterday or '2026-03-01 14:00'")
      ->type_name("WHEN");
  all.add_nodes(command, "The nodes; all that have records in the folder if none are named");
  command.add_flag("--record", all.options.record, "Add one sample of this node's ports and jobs to its records")
      ->excludes("--job", "--since", "-w");
  all.add_framed(command);
  all.add_root(command);
  all.add_site(command);
  all.add_ignore(command);
  all.add_format(command);
}

void define_ping(Commands& all) {
  CLI::App& command = all.add("ping", ping, "Which connection schemes really work to that node, and how fast?",
                              "ibdoctor ping node07\n  ibdoctor ping --sweep --port mlx5_1:1,mlx5_0:1 node07");
  command.add_option("HOST", all.options.operands, "The far node")->type_name("")->expected(0, 1);
  command.add_option("--port", all.options.ports, "The port at both ends, or here and there")
      ->type_name("PORT[,PORT]")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--gid", all.options.gids, "The GID index at both ends, or here and there")
      ->type_name("INDEX[,INDEX]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(0, 255).description(""));
  command.add_flag("--all-ports", all.options.all, "Try every usable port of both nodes");
  command.add_flag("--sweep", all.options.sweep, "Measure messages from 1 byte to 1 MiB");
  command
      .add_option("--launcher", all.options.launcher, "What starts the far end; srun inside an allocation, else ssh")
      ->type_name("")
      ->check(CLI::IsMember({"ssh", "srun"}));
  command.add_flag("--listen", all.options.listen, "Be the far end of one test, and print its ticket")
      ->excludes("HOST");
  command.add_flag("--tethered", all.options.tethered, "With --listen: end when standard input does")
      ->needs("--listen");
  command.add_flag("--ticket", all.options.ticket, "Use a far end that listens; its ticket comes on standard input")
      ->excludes("--launcher");
  all.add_framed(command);
  command.add_flag("--agent", all.options.agent)->group("");
  command.add_option("--root", all.options.root)->needs("--agent")->group("");
  all.add_site(command);
  all.add_ignore(command);
  all.add_format(command);
}

void define_cluster(Commands& all) {
  CLI::App& command = all.add("cluster", check_cluster, "Which nodes are broken or unlike the rest?",
                              "ibdoctor cluster -w 'node[01-32]' --save monday\n  ibdoctor cluster --from monday "
                              "--format html >monday.html\n  "
                              "salloc -N 8 ibdoctor cluster --ping");
  all.add_nodes(command, "The nodes; those of the current allocation if none are named");
  command.add_option("--hostfile", all.options.host_file, "Take the nodes from this file")
      ->type_name("FILE")
      ->excludes("-w");
  command.add_option("-p,--partition", all.options.partition, "Take the nodes of this Slurm partition")
      ->type_name("NAME");
  command.add_option("--save", all.options.save, "Keep the snapshots and the pings in this new folder")
      ->type_name("DIR");
  command.add_flag("--redact", all.options.redact, "With --save: replace host names, users, addresses and GUIDs")
      ->needs("--save");
  command.add_flag("--ping", all.options.ping, "Also test real connections, in rounds of pairs");
  command.add_flag("--all-pairs", all.options.all, "With --ping: test every pair, for small sets")->needs("--ping");
  command.add_flag("-y,--yes", all.options.yes, "With --ping: do not ask before loading the fabric");
  command.add_flag("--dry-run", all.options.dry_run, "Print the nodes and the launcher's line, and run nothing");
  command.add_option("--from", all.options.from, "Judge a folder of snapshots instead")
      ->type_name("DIR")
      ->check(not_empty())
      ->excludes("-w", "--hostfile", "-p", "--launcher", "--save", "--ping", "--dry-run");
  all.add_launch_line(command);
  all.add_subject(command);
  all.add_interval(command);
  all.add_ignore(command);
  all.add_format(command, {"text", "json", "html", "prometheus"});
}

void define_fabric(Commands& all) {
  CLI::App& command = all.add(
      "fabric", check_fabric, "Which cable, switch or manager of the InfiniBand fabric is at fault?",
      "sudo ibdoctor fabric --save monday.json\n  ibdoctor fabric --from ibnetdiscover.txt ibqueryerrors.txt\n  "
      "ibdoctor fabric --from monday.json --format html >fabric.html");
  command
      .add_option("--port", all.options.ports,
                  "The local port, which picks the fabric; the first active one if none is named")
      ->type_name("PORT")
      ->expected(1)
      ->allow_extra_args(false);
  command
      .add_option("--interval", all.options.counter_interval,
                  "Read the counters twice, this far apart (2); 0 reads them once")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 86400.0).description(""));
  command
      .add_option("--from", all.options.dumps,
                  "Judge a saved fabric, or the output of ibnetdiscover, iblinkinfo, ibqueryerrors or ibdiagnet")
      ->type_name("FILE")
      ->check(not_empty())
      ->excludes("--port");
  command.add_option("--save", all.options.save, "Keep the fabric in this file, for --from and for diff")
      ->type_name("FILE")
      ->check(not_empty());
  command.add_option("--node-name-map", all.options.name_map, "Name the devices as this file of GUIDs and names does")
      ->type_name("FILE");
  all.add_config(command);
  all.add_ignore(command);
  all.add_format(command, {"text", "json", "html", "slurm", "prometheus"});
}

void define_diff(Commands& all) {
  CLI::App& command = all.add("diff", diff, "What changed?",
                              "ibdoctor diff before.json\n  ibdoctor diff monday/ friday/\n  ibdoctor diff monday/ -w "
                              "'node[01-32]' --exit-code");
  command
      .add_option("PATH", all.options.operands,
                  "Two snapshots, folders or saved fabrics; with one, the second is what is there now")
      ->type_name("")
      ->expected(1, 2)
      ->check(not_empty())
      ->required();
  all.add_nodes(command, "Compare the baseline with these nodes as they are now");
  command.add_flag("--exit-code", all.options.exit_code, "End with at least 1 if anything has changed, as for cron");
  all.add_launch_line(command);
  all.add_root(command);
  command.get_option("--root")->excludes("-w");
  command.get_option("--launcher")->needs("-w");
  all.add_subject(command);
  all.add_ignore(command);
  all.add_format(command);
}

void define_snapshot(Commands& all) {
  CLI::App& command = all.add("snapshot", snapshot, "Save a node's facts as JSON",
                              "srun ibdoctor snapshot -o node07.json\n  srun -N2 ibdoctor snapshot -o {host}.json");
  command
      .add_option("-o,--output", all.options.output,
                  "Write to this file, or to HOST.json in this folder; {host} stands for the host's name")
      ->type_name("FILE");
  command.add_flag("--redact", all.options.redact,
                   "Replace host names, users, addresses and GUIDs, for a public report");
  all.add_framed(command);
  all.add_launch_line(command);
  all.add_sources(command);
  all.add_interval(command);
}

void define_fix(Commands& all) {
  CLI::App& command =
      all.add("fix", fix, "Show, make or take back the repair",
              "ibdoctor fix\n  sudo ibdoctor fix --apply --restart\n  sudo ibdoctor fix -w 'node[01-32]' --apply\n  "
              "ibdoctor fix --root /images/compute --emit ansible >rdma.yml");
  command.add_flag("--apply", all.options.apply, "Carry out the plan, and check again");
  command.add_flag("--restart", all.options.restart, "Also restart daemons, unless that would end jobs or containers");
  command.add_flag("--unsafe", all.options.unsafe, "Also widen access, and edit the site's own files");
  command.add_option("--only", all.options.only, "Repair, or take back, only these rules' findings, notes included")
      ->type_name("ID,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  all.add_launch_line(command);
  all.add_root(command);
  all.add_subject(command);
  all.add_ignore(command);
  all.add_format(command);
  command.add_option("--emit", all.options.emit, "Print the plan as a script or a playbook")
      ->type_name("")
      ->check(CLI::IsMember({"sh", "ansible"}))
      ->excludes("--apply", "--restart", "--format");
  command.add_flag("--undo", all.options.undo, "Take back all that --apply has changed, or with --only a part")
      ->excludes("--apply", "--emit", "--restart");
  all.add_nodes(command, "Do it on these nodes, through clush, pdsh or ssh; one is tried before the rest");
  command.get_option("-w")->excludes("--root", "--emit");
  // Or a forgotten -w would repair this host.
  for (const char* name : {"--launcher", "--timeout", "--fanout"}) command.get_option(name)->needs("-w");
  all.add_framed(command);
}

void define_rules(Commands& all) {
  CLI::App& command = all.add("rules", list_rules, "What does this finding mean?", "ibdoctor rules memlock-limited");
  command.add_option("ID", all.options.operands, "The rule to show; a list of all if there is none")->type_name("");
  all.add_format(command);
}

void define_health(Commands& all) {
  CLI::App& command =
      all.add("health", health, "Should this node be drained? For Slurm's health check and NHC",
              "reason=$(ibdoctor health) || echo \"$reason\"\n\nExit status: 0 no, 2 yes, 3 could not run.");
  all.add_root(command);
  all.add_site(command);
  all.add_no_probe(command);
  all.add_ignore(command);
}

void define_manual(Commands& all) {
  CLI::App& command = all.add("manual", manual, "Print a man page, a shell's completion or the rule reference",
                              "ibdoctor manual man fix | man -l -\n  source <(ibdoctor manual bash)");
  command.add_option("FORM", all.options.format, "What to print")
      ->type_name("")
      ->check(CLI::IsMember({"man", "bash", "zsh", "rules"}))
      ->required();
  command.add_option("COMMAND", all.options.operands, "With man: the command; the overview if there is none")
      ->type_name("")
      ->expected(0, 1);
}

}  // namespace

void define_commands(Commands& all, std::string_view first_word) {
  struct Definition {
    std::string_view name;
    void (*define)(Commands&);
    const char* task;
  };
  constexpr const char* k_job = "When a job fails or is slow";
  constexpr const char* k_ticket = "When somebody else's job has gone wrong";
  constexpr const char* k_site = "To accept and run a cluster";
  constexpr const char* k_reading = "To read more";
  constexpr auto k_definitions = std::to_array<Definition>({
      {"explain", define_explain, k_job},
      {"check", define_check, k_job},
      {"watch", define_watch, k_job},
      {"ps", define_ps, k_job},
      {"params", define_params, k_job},
      {"run", define_run, k_job},
      {"history", define_history, k_ticket},
      {"ping", define_ping, k_ticket},
      {"snapshot", define_snapshot, k_ticket},
      {"diff", define_diff, k_ticket},
      {"cluster", define_cluster, k_site},
      {"fabric", define_fabric, k_site},
      {"fix", define_fix, k_site},
      {"health", define_health, k_site},
      {"rules", define_rules, k_reading},
      {"manual", define_manual, k_reading},
  });
  const bool is_named = named(k_definitions, first_word) != nullptr;
  for (const auto& [name, define, task] : k_definitions) {
    if (is_named && name != first_word) continue;
    define(all);
    all.app.get_subcommand(std::string(name))->group(task);
  }
}

}  // namespace ibdoctor::cli
