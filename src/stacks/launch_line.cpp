#include "stacks/launch_line.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "stacks/variables.hpp"

namespace ibdoctor::stacks {
namespace {

constexpr std::string_view k_srun_letters_with_value = "AbBcCdDeFGiJLmMnNopqrStTwWx";
constexpr std::string_view k_srun_flags =
    "contiguous disable-status exact hold interactive label multi-prog no-allocate overcommit oversubscribe "
    "preserve-env quiet quit-on-interrupt reboot spread-job test-only unbuffered use-min-nodes verbose whole bcast "
    "compress exclusive immediate kill-on-bad-exit nice no-kill overlap propagate pty resv-ports send-libs x11 "
    "container-mount-home container-remap-root container-entrypoint container-entrypoint-log container-writable "
    "container-readonly no-container-mount-home no-container-remap-root no-container-entrypoint";

bool is_assignment(std::string_view word) {
  return has(word, "=") && !word.starts_with('-') && !has(cut(word, "=").first, "/");
}

}  // namespace

bool is_launcher(std::string_view program) {
  const std::string name = base_name(program);
  return name == "srun" || starts_with_any(name, {"mpirun", "mpiexec"}) ||
         std::ranges::any_of(mpiruns(), [&](const Mpirun* mpirun) { return is_one_of(name, mpirun->programs); });
}

std::string doubt_about_program(const Strings& rest) {
  const std::string name = rest.empty() ? "" : base_name(rest.front());
  if (is_container_runtime(name)) return fmt::format("the image that {} starts is not read", name);
  if (submits_job(name)) return fmt::format("the job that {} starts is not read", name);
  if (is_shell(name)) return fmt::format("the commands that {} runs are not read", name);
  if (is_one_of(name, {"ibrun", "jsrun", "aprun", "lrun", "horovodrun"}))
    return fmt::format("the launcher {} is not followed", name);
  if (name == "ibdoctor") return "'ibdoctor run' changes the settings; its --dry-run shows how";
  if (is_named_as_script(name)) return fmt::format("the script {} is not read", rest.front());
  if (contains(rest, ":")) return "a line with several programs is not read";
  const std::string* launcher = first_where(rest, is_launcher);
  return launcher == nullptr ? "" : fmt::format("what {} does to {} is not known", name, base_name(*launcher));
}

LaunchLine LineReader::read() {
  skip_wrappers();
  if (!m_words.empty() && is_launcher(m_words[0])) {
    const bool is_srun = base_name(m_words[0]) == "srun";
    m_line.command = m_line.launch.source = take();
    m_line.launch.launcher = is_srun ? Launch::k_srun : Launch::k_unknown_mpirun;
    while (next_is_option()) {
      m_option = take();
      is_srun ? read_srun_option() : read_mpirun_option();
    }
    skip_wrappers();
  }
  m_line.rest.assign(m_words.begin(), m_words.end());
  std::ranges::reverse(m_line.variables);
  return m_line;
}

std::string LineReader::take() {
  if (m_words.empty()) return "";
  std::string word = std::move(m_words.front());
  m_words.pop_front();
  return word;
}

std::string LineReader::take_value() {
  return has(m_option, "=") ? std::string(cut(m_option, "=").second) : take();
}

void LineReader::set(std::string_view name, std::string_view value) {
  m_line.variables.push_back({std::string(name), std::string(value), m_source, SettingLayer::launch_line});
}

void LineReader::assign(const std::string& word) {
  if (const auto [name, value] = cut(word, "="); has(word, "=")) set(name, value);
}

void LineReader::forward(const std::string& word) {
  m_line.launch.forwarded.emplace_back(cut(word, "=").first);
  assign(word);
}

void LineReader::doubt(const std::string& why) {
  if (m_line.launch.unread_settings.empty()) m_line.launch.unread_settings = why;
}

void LineReader::skip_wrappers() {
  while (!m_words.empty()) {
    if (is_assignment(m_words[0])) {
      assign(take());
    } else if (const PlainWrapper* wrapper = plain_wrapper(m_words[0])) {
      skip_options_of(*wrapper);
    } else {
      return;
    }
  }
}

void LineReader::skip_options_of(const PlainWrapper& wrapper) {
  take();
  while (next_is_option()) {
    const std::string option = take();
    if (option == "--") break;
    const std::string value = contains(split(wrapper.options_with_value), option) ? take() : "";
    const bool unsets_another =
        is_one_of(option, {"-u", "--unset"}) && !is_stack_variable(value) && !has(value, "PATH");
    if (wrapper.name == "env" && !unsets_another) doubt(fmt::format("env's option {} is not followed", option));
  }
  for (size_t operand = 0; operand < wrapper.operands; ++operand) take();
}

void LineReader::read_srun_option() {
  const std::string& word = m_option;
  auto [name, attached] = cut(word, "=");
  const bool takes_value = word.starts_with("--")
                               ? word.size() > 2 && !has(word, "=") && !contains(split(k_srun_flags), word.substr(2))
                               : word.size() == 2 && has(k_srun_letters_with_value, word.substr(1));
  const std::string value = takes_value ? take() : std::string(attached);
  const bool drops_variables = name == "--export" && !contains(split(lower(value), ","), "all");
  if (drops_variables || is_one_of(name, {"--container", "--container-name", "--multi-prog", "--task-prolog"}))
    doubt(fmt::format("srun's option {} is not followed", name));
  m_line.options[std::string(name)] = value;
  if (name == "--mpi") m_line.launch.pmi = value;
  for (const std::string& item : name == "--export" ? split(value, ",") : Strings{}) assign(item);
}

// Which mpirun it is may not be known, and their options do not clash, so those of all are understood.
void LineReader::read_mpirun_option() {
  const std::string name(cut(trim(m_option, "-"), "=").first);
  for (const Mpirun* mpirun : mpiruns()) {
    if (is_one_of(name, mpirun->unfollowed_options)) doubt(fmt::format("mpirun's option {} is not followed", m_option));
    if (mpirun->read_option != nullptr && mpirun->read_option(name, *this)) return;
    const bool names_hosts = is_one_of(name, mpirun->host_options);
    m_line.launch.remote = m_line.launch.remote || names_hosts;
    if (names_hosts || contains(split(mpirun->options_with_value), name)) {
      if (const std::string value = take_value(); names_hosts) m_line.host_lists.push_back(value);
      return;
    }
  }
}

LaunchLine parse_launch_line(const Strings& words, const std::string& source) {
  return LineReader(words, source).read();
}

std::vector<Setting> settings_in(const LaunchLine& line) {
  return filter(line.variables, [](const Setting& setting) { return is_stack_variable(setting.name); });
}

}  // namespace ibdoctor::stacks
