#include "cli/command_line.hpp"

#include "cli/commands.hpp"
#include "cli/common.hpp"
#include "report/monitoring.hpp"
#include "util/error.hpp"

namespace ibdoctor::cli {
namespace {

std::string suggestion(const std::string& word, const Strings& names, const std::string& help) {
  const auto guess = nearest(word, names);
  return guess ? fmt::format("did you mean {}?", *guess) : fmt::format("see '{} --help'", help);
}

void require_command(const Commands& all, const std::string& word) {
  if (all.actions.contains(word)) return;
  const Strings names = map_to(all.actions, [](const auto& command) { return command.first; });
  throw Error("unknown command '{}'; {}", word, suggestion(word, names, "ibdoctor"));
}

[[noreturn]] void refuse_extra(const Commands& all, const CLI::App& command) {
  const std::string word = all.app.remaining(true).front();
  const Strings names = map_to(command.get_options(), [](const CLI::Option* option) { return option->get_name(); });
  throw Error("{} '{}'; {}", word.starts_with('-') ? "unknown option" : "unexpected argument", word,
              suggestion(std::string(cut(word, "=").first), names, "ibdoctor " + command.get_name()));
}

int carry_out(Strings arguments) {
  const bool about_program = !arguments.empty() && is_one_of(arguments[0], {"-h", "--help", "--version"});
  if (!about_program && (arguments.empty() || arguments[0].starts_with('-')))
    arguments.insert(arguments.begin(), "check");
  Commands all;
  define_commands(all, arguments[0]);
  if (!about_program) require_command(all, arguments[0]);
  if (const auto dashes = std::ranges::find(arguments, "--");
      dashes != arguments.end() && contains(all.take_launch_line, arguments[0])) {
    all.options.launch_line.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  try {
    all.app.parse(Strings(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    print(help_for(all.app, arguments[0]));
    return 0;
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    all.app.exit(request, text);
    print(text.str());
    return 0;
  } catch (const CLI::ExtrasError&) {
    refuse_extra(all, *all.app.get_subcommand(arguments[0]));
  }
  if (arguments[0] == "run") tell_site_remarks_at_once();
  const int status = all.actions.at(arguments[0])(all.options);
  // A copy that `cluster` or `ping` started leaves the telling to the command that the user typed.
  const bool is_copy = all.options.framed || all.options.tethered;
  if (arguments[0] != "run" && !is_copy) tell_site_remarks();
  return status;
}

}  // namespace

int run_command_line(const Strings& arguments) try {
  return carry_out(arguments);
} catch (const std::exception& error) {
  // Nagios reads only standard output.
  const std::string options = join({arguments.begin(), std::ranges::find(arguments, "--")}, "=");
  if (!has(options, "--format=nagios")) throw;
  print(report::as_nagios_failure(error.what()));
  return k_could_not_run;
}

}  // namespace ibdoctor::cli
