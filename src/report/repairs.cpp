#include "report/repairs.hpp"

#include <fmt/format.h>

#include "model/node_set.hpp"
#include "report/blocks.hpp"
#include "report/steps.hpp"

namespace ibdoctor::report {
namespace {

std::string changes_text(const Repair& repair, Colour colour) {
  std::string text;
  for (const FileChange& file : repair.files) {
    for (const std::string& line : diff_lines(file)) {
      const bool is_plain = line.starts_with(' ') || line.starts_with('@');
      text += "    " + painted(line, line.starts_with('+') ? "32" : "31", is_plain ? Colour::off : colour) + "\n";
    }
  }
  for (const ModeChange& mode : repair.modes)
    text += fmt::format("    $ chmod {:04o} {}  # from {:04o}\n", mode.after, printable(shell_word(mode.path)),
                        mode.before);
  for (const Strings& command : repair.commands) text += "    $ " + printable(shell_line(command)) + "\n";
  return text;
}

Strings steps_left(const Repair& repair) {
  Strings lines = fix_lines(repair.left);
  std::ranges::replace(lines, std::string("in the job's environment:"), std::string("in the job script:"));
  Strings modulefile{"or in a modulefile:"};
  for (const FixStep& step : repair.left) {
    if (const auto* variable = std::get_if<SetVariable>(&step)) {
      modulefile.push_back(variable->value ? fmt::format("  setenv {} {{{}}}", variable->name, *variable->value)
                                           : "  unsetenv " + variable->name);
    }
  }
  const auto last = std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) {
    return line.starts_with("  export ") || line.starts_with("  unset ");
  });
  if (modulefile.size() > 1) lines.insert(last.base(), modulefile.begin(), modulefile.end());
  return lines;
}

}  // namespace

std::string repair_text(const Repair& repair, Colour colour) {
  const Finding& finding = repair.finding;
  const bool cleared = repair.state == RepairState::cleared;
  const bool by_hand = repair.state == RepairState::manual || repair.state == RepairState::unsafe;
  const std::string changes = changes_text(repair, colour);
  std::string text = cleared ? painted(fmt::format("cleared[{}]:", finding.id), "1;32", colour) + " " +
                                   painted(finding.summary, "1", colour) + "\n"
                             : headline(finding, colour) + labelled("seen:", map_to(finding.evidence, evidence_line));
  if (repair.state == RepairState::unsafe) {
    text += labelled("unsafe:", {repair.reason + "; --unsafe would do this:"}) + changes;
  } else if (!changes.empty()) {
    text += (repair.state == RepairState::ready ? "  plan:\n" : "  done:\n") + changes;
  } else if (repair.state == RepairState::pending) {
    text += labelled("done:", {"the files are already right"});
  }
  if (!repair.reason.empty() && repair.state != RepairState::unsafe)
    text += labelled(by_hand ? "left:" : "failed:", {repair.reason});
  return text + labelled(by_hand ? "fix:" : "then:", steps_left(repair));
}

std::string as_text(const ClusterFix& fix, Colour colour) {
  Strings blocks = around("", fix.report, colour);
  for (const auto& [item, hosts] : fix.items) {
    Strings lines = map_to(lines_of(item.text), printable);
    if (item.id.empty() || lines.empty()) {
      blocks.push_back(fmt::format("On {}:\n  {}\n", fold_hosts(hosts), join(lines, "\n  ")));
    } else {
      lines.emplace(lines.begin() + 1, trim(labelled("on:", {fold_hosts(hosts)}), "\n"));
      blocks.push_back(join(lines, "\n") + "\n");
    }
  }
  std::vector<Strings> rows{{"NODES", "OUTCOME"}};
  for (const auto& [text, hosts] : fix.outcomes) rows.push_back({fold_hosts(hosts), text});
  blocks.push_back(as_table(rows, "  "));
  return concluded(blocks, fix.report, colour);
}

Strings diff_lines(const FileChange& change) {
  constexpr size_t k_context = 2;
  const std::string old_text = change.before.value_or("");
  const auto before = lines_of(old_text);
  const auto after = lines_of(change.after);
  const auto head = static_cast<size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  size_t tail = 0;
  while (head + tail < std::min(before.size(), after.size()) &&
         before[before.size() - tail - 1] == after[after.size() - tail - 1])
    ++tail;
  const size_t first = head - std::min(head, k_context);
  const size_t unshown = tail - std::min(tail, k_context);
  const auto range = [&](size_t size) {
    return fmt::format("{},{}", size == 0 ? 0 : first + 1, size - unshown - first);
  };
  Strings lines{"--- " + (change.before ? change.path : "/dev/null"), "+++ " + change.path,
                fmt::format("@@ -{} +{} @@", range(before.size()), range(after.size()))};
  const auto add = [&](char sign, const std::vector<std::string_view>& from, size_t begin, size_t end) {
    for (size_t index = begin; index < end; ++index) lines.push_back(fmt::format("{}{}", sign, from[index]));
  };
  add(' ', before, first, head);
  add('-', before, head, before.size() - tail);
  add('+', after, head, after.size() - tail);
  add(' ', after, after.size() - tail, after.size() - unshown);
  return lines;
}

std::string as_text(const Repairs& repairs, const Report& report, Colour colour) {
  Strings blocks = around("", {.host = report.host, .context = report.context}, colour);
  for (const Repair& repair : repairs) blocks.push_back(repair_text(repair, colour));
  return concluded(blocks, report, colour);
}

std::string as_text(const Undone& undone) {
  Strings lines = map_to(undone.restored, [](const std::string& path) { return "took back " + path; });
  for (const std::string& path : undone.kept)
    lines.push_back(fmt::format("left {} alone, because somebody has edited it since", path));
  if (lines.empty()) lines.emplace_back("There is nothing to take back.");
  append(lines, undone.remarks);
  return join(map_to(lines, printable), "\n") + "\n";
}

}  // namespace ibdoctor::report
