#include "repair/apply.hpp"

#include "repair/journal.hpp"
#include "repair/plan.hpp"
#include "sys/program.hpp"
#include "sys/trust.hpp"
#include "util/error.hpp"

namespace ibdoctor::repair {
namespace {

constexpr std::chrono::minutes k_command_patience{5};

std::string journal_place(const sys::Tree& tree) {
  return tree.resolve(k_journal_path).value_or(k_journal_path);
}

Journal load_journal(sys::Tree& tree) {
  // Whoever can write the journal decides what root writes and runs.
  if (const sys::Control control = sys::control_of(tree, k_journal_path))
    throw Error("{} cannot be trusted, so nothing was changed: {}", k_journal_path, control.reason());
  const auto text = tree.read(k_journal_path);
  if (!text && tree.exists(k_journal_path)) throw Error("{} cannot be read", k_journal_path);
  return text ? journal_in(*text) : Journal{};
}

void remove_empty_folders(const sys::Editor& editor, Strings folders) {
  std::ranges::sort(folders, std::greater{});
  for (const std::string& folder : folders) editor.remove_folder_if_empty(folder);
}

Journal enter_in_journal(const sys::Editor& editor, sys::Tree& tree, const Repairs& repairs) {
  Journal journal = load_journal(tree);
  const Strings own_folders = missing_folders(tree, journal_place(tree));
  append(journal.folders, own_folders);
  for (const Repair& repair : repairs) {
    for (const FileChange& file : repair.files) journal.files.emplace_back(file).rule = repair.finding.id;
    for (const ModeChange& mode : repair.modes) journal.modes.emplace_back(mode).rule = repair.finding.id;
    for (const FileChange& file : repair.files) append(journal.folders, file.new_folders);
  }
  try {
    for (const std::string& folder : own_folders) editor.make_folder(folder);
    editor.write(journal_place(tree), to_text(journal), 0600);
  } catch (const Error& error) {
    remove_empty_folders(editor, own_folders);
    throw Error("{}; nothing was changed", error.what());
  }
  return journal;
}

// Empty if it succeeded. Cron and some launchers leave the sbin folders off root's PATH.
std::string failure_of(const sys::Tree& tree, Strings command) {
  const std::string line = shell_line(command);
  for (const char* folder : {"/usr/sbin/", "/sbin/"}) {
    if (!has(command.front(), "/") && tree.exists(folder + command.front())) command.front().insert(0, folder);
  }
  sys::Program program(command);
  program.close_input();
  for (const sys::Deadline deadline = sys::Clock::now() + k_command_patience; program.await(deadline);) {
  }
  const int status = program.finish();
  return status == 0 ? "" : fmt::format("'{}' ended with status {}: {}", line, status, program.complaint());
}

void change_files(const sys::Editor& editor, sys::Tree& tree, const Repair& repair) {
  for (const FileChange& file : repair.files) {
    if (tree.read(file.path) != file.before) throw Error("{} has just been changed by somebody else", file.path);
    for (const std::string& folder : file.new_folders) editor.make_folder(folder);
    editor.write(file.path, file.after, file.mode);
  }
  for (const ModeChange& mode : repair.modes) editor.set_mode(mode.path, mode.after);
}

bool is_alternative(const FixStep& step) {
  const auto* by_hand = std::get_if<ByHand>(&step);
  return by_hand != nullptr && by_hand->is_alternative;
}

// A link in a file's place counts as an edit.
bool holds(sys::Tree& tree, const std::string& path, const std::optional<std::string>& text) {
  return tree.resolve(path) == path && (text ? tree.read(path) == text : !tree.exists(path));
}

bool has_mode(const sys::Tree& tree, const std::string& path, unsigned mode) {
  const auto file = tree.resolve(path) == path ? tree.status(path) : std::nullopt;
  return file && (file->st_mode & 07777U) == mode;
}

void carry_out(const sys::Editor& editor, sys::Tree& tree, Repair& repair) {
  change_files(editor, tree, repair);
  for (const Strings& command : repair.commands) {
    if (repair.reason.empty()) repair.reason = failure_of(tree, command);
  }
  repair.state = repair.reason.empty() ? RepairState::pending : RepairState::failed;
  if (repair.reason.empty()) std::erase_if(repair.left, is_alternative);
}

Unfinished record_of(const Repair& repair) {
  return {repair.finding.id, repair.finding.summary, repair.files, repair.modes,
          filter(repair.commands, [&](const Strings& command) { return !contains(repair.restarts, command); })};
}

// Whether the files are as the first `count` changes left them. One file may be changed more than once.
bool stopped_after(sys::Tree& tree, const std::vector<FileChange>& files, size_t count) {
  std::map<std::string, std::optional<std::string>> expected;
  for (const FileChange& file : files) expected.emplace(file.path, file.before);
  for (size_t index = 0; index < count; ++index) expected[files[index].path] = files[index].after;
  return std::ranges::all_of(expected, [&](const auto& file) { return holds(tree, file.first, file.second); });
}

// Nothing if no step is left, if somebody has changed the files since, or if none was written: then the finding is
// still there, and is planned anew.
std::optional<Repair> rest_of(sys::Tree& tree, const Unfinished& record) {
  size_t done = record.files.size();
  while (done > 0 && !stopped_after(tree, record.files, done)) --done;
  if (done == 0) return std::nullopt;
  Repair rest{
      .finding = {.id = record.id, .severity = Severity::warning, .scope = Scope::node, .summary = record.summary},
      .state = RepairState::ready,
      .files = {record.files.begin() + static_cast<std::ptrdiff_t>(done), record.files.end()},
      .modes = filter(record.modes, [&](const ModeChange& mode) { return has_mode(tree, mode.path, mode.before); }),
      .commands = tree.live() ? record.commands : std::vector<Strings>{}};
  rest.finding.evidence = {{"an earlier --apply stopped in the middle of this repair", k_journal_path}};
  for (FileChange& file : rest.files) file.new_folders = missing_folders(tree, file.path);
  return rest.changes_files() || !rest.commands.empty() ? std::optional(rest) : std::nullopt;
}

bool is_chosen(const Unfinished& record, const Strings& only) {
  return only.empty() || contains(only, record.id);
}

void undo_files(const sys::Editor& editor, sys::Tree& tree, const Journal& journal, Undone& undone) {
  for (const FileChange& file : journal.files | std::views::reverse) {
    editor.remove_draft(file.path);
    if (!holds(tree, file.path, file.after)) continue;
    file.before ? editor.restore(file.path, *file.before) : editor.remove(file.path);
    add_once(undone.restored, file.path);
  }
  Strings judged;
  for (const FileChange& file : journal.files) {
    if (!contains(judged, file.path) && !holds(tree, file.path, file.before)) undone.kept.push_back(file.path);
    judged.push_back(file.path);
  }
}

void undo_modes(const sys::Editor& editor, sys::Tree& tree, const Journal& journal, Undone& undone) {
  for (const ModeChange& mode : journal.modes | std::views::reverse) {
    if (!has_mode(tree, mode.path, mode.after)) continue;
    editor.set_mode(mode.path, mode.before);
    add_once(undone.restored, mode.path);
  }
}

Strings remarks_after_undo(const sys::Tree& tree, const Journal& journal) {
  const auto touched = [&](std::string_view part) {
    return tree.live() && std::ranges::any_of(journal.files, [&](const auto& file) { return has(file.path, part); });
  };
  Strings remarks;
  if (const std::string failure = touched("/systemd/") ? failure_of(tree, {"systemctl", "daemon-reload"}) : "";
      !failure.empty())
    remarks.push_back(failure);
  if (touched("memlock")) remarks.emplace_back("Running daemons and sessions keep their limit until they start anew.");
  if (touched("modules")) remarks.emplace_back("Modules stay loaded until the next boot.");
  return remarks;
}

}  // namespace

void apply(const sys::Editor& editor, sys::Tree& tree, Repairs& repairs) {
  Journal journal =
      std::ranges::any_of(repairs, &Repair::changes_files) ? enter_in_journal(editor, tree, repairs) : Journal{};
  try {
    for (Repair& repair : repairs) {
      // A single change is made or not, and so cannot be left half done.
      const bool has_steps =
          !repair.files.empty() && repair.files.size() + repair.modes.size() + repair.commands.size() > 1;
      if (has_steps) {
        journal.unfinished.push_back(record_of(repair));
        editor.write(journal_place(tree), to_text(journal), 0600);
      }
      carry_out(editor, tree, repair);
      if (has_steps) {
        journal.unfinished.pop_back();
        editor.restore(journal_place(tree), to_text(journal));
      }
    }
  } catch (const Error& error) {
    throw Error("{}; 'ibdoctor fix --undo' takes back what was done so far", error.what());
  }
}

Repairs unfinished(sys::Tree& tree, const Strings& only) {
  Repairs repairs;
  try {
    for (const Unfinished& record : load_journal(tree).unfinished) {
      if (const auto rest = is_chosen(record, only) ? rest_of(tree, record) : std::nullopt) repairs.push_back(*rest);
    }
  } catch (const Error&) {
    return {};  // only root may read the journal, and a plan can be shown without it
  }
  return repairs;
}

Repairs resume(const sys::Editor& editor, sys::Tree& tree, const Strings& only) {
  Journal journal = load_journal(tree);
  Repairs repairs;
  std::vector<Unfinished> later;
  for (const Unfinished& record : journal.unfinished) {
    const auto rest = rest_of(tree, record);
    if (!rest) continue;
    if (is_chosen(record, only)) {
      carry_out(editor, tree, repairs.emplace_back(*rest));
    } else {
      later.push_back(record);
    }
  }
  if (later.size() == journal.unfinished.size()) return repairs;
  journal.unfinished = later;
  editor.restore(journal_place(tree), to_text(journal));
  return repairs;
}

Undone undo(const sys::Editor& editor, sys::Tree& tree, const Strings& only) {
  Journal journal = load_journal(tree);
  const std::string place = journal_place(tree);
  editor.remove_draft(place);
  const auto is_wanted = [&](const auto& change) { return only.empty() || contains(only, change.rule); };
  const Journal wanted{filter(journal.files, is_wanted), filter(journal.modes, is_wanted)};
  Undone undone;
  undo_files(editor, tree, wanted, undone);
  undo_modes(editor, tree, wanted, undone);
  remove_empty_folders(editor, journal.folders);
  undone.remarks = remarks_after_undo(tree, wanted);
  if (!only.empty() && (contains(map_to(journal.files, &FileChange::rule), "") ||
                        contains(map_to(journal.modes, &ModeChange::rule), "")))
    undone.remarks.emplace_back(
        "An earlier release made some changes without noting their rule. Only a whole --undo takes those back.");
  for (const FileChange& file : journal.files) {
    if (!is_wanted(file) && !file.rule.empty() && contains(undone.kept, file.path))
      add_once(undone.remarks,
               fmt::format("The repair of {} has changed {} too. Take both back at once.", file.rule, file.path));
  }

  std::erase_if(journal.files,
                [&](const FileChange& file) { return is_wanted(file) && !contains(undone.kept, file.path); });
  std::erase_if(journal.modes, is_wanted);
  std::erase_if(journal.unfinished, [&](const Unfinished& record) { return is_chosen(record, only); });
  if (journal.files.empty() && journal.modes.empty()) {
    editor.remove(place);
    journal.folders.push_back(parent_of(place));
    remove_empty_folders(editor, journal.folders);
  } else {
    editor.restore(place, to_text(journal));
    if (!undone.kept.empty())
      undone.remarks.push_back(fmt::format("{} still holds what those files were. Delete it to forget them.", place));
  }
  return undone;
}

}  // namespace ibdoctor::repair
