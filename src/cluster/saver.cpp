#include "cluster/saver.hpp"

#include "cluster/folder.hpp"
#include "model/redact.hpp"
#include "model/snapshot.hpp"
#include "sys/file.hpp"

namespace ibdoctor::cluster {
namespace {

// A name without a digit, such as "gpu", may as well be a word that the rules go by.
void hide_names(std::string& text, const std::function<bool(const std::string&)>& is_host, const std::string& key) {
  constexpr size_t k_longest_name = 63;
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (size_t start = 0; start < text.size(); ++start) {
    if (!is_in_word(start) || (start > 0 && is_in_word(start - 1))) continue;
    for (size_t size = std::min(k_longest_name, text.size() - start); size > 0; --size) {
      if (is_in_word(start + size)) continue;
      const std::string name = text.substr(start, size);
      if (!is_host(name) || name.find_first_of("0123456789") == std::string::npos) continue;
      const std::string hidden = redacted_host(name, key);
      text.replace(start, size, hidden);
      start += hidden.size();
      break;
    }
  }
}

}  // namespace

Saver::Saver(std::string folder, std::optional<std::string> redact_key)
    : m_folder(std::move(folder)), m_redact_key(std::move(redact_key)) {
  if (!m_folder.empty()) make_folder(m_folder);
}

void Saver::save(Node node, const std::string& own_name, const std::set<std::string>& hosts) const {
  if (m_folder.empty()) return;
  if (m_redact_key) {
    node.site.redact_key = *m_redact_key;
    const std::string host = std::exchange(node.host.name, own_name);
    redact(node);
    node.host.name = redacted_host(host, *m_redact_key);
    // Addresses have been replaced already.
    const auto is_host = [&](const std::string& name) {
      return !has(name, ".") && (name == own_name || hosts.contains(name));
    };
    const auto hide = [&](std::string& text) { hide_names(text, is_host, *m_redact_key); };
    for (auto& [name, value] : node.job.subject.environment) hide(value);
    for (auto* settings : {&node.job.launch_settings, &node.job.file_settings}) {
      for (Setting& setting : *settings) hide(setting.value), hide(setting.source);
    }
  }
  save_snapshot(m_folder, node.host.name, to_snapshot(node));
}

void Saver::save(Silence silence) const {
  if (m_folder.empty()) return;
  if (m_redact_key) {
    const std::string rule(silence.drain_cause().rule);
    silence = {redacted_host(silence.host, *m_redact_key), silence.state, k_redacted_reason, false,
               silence.drain_reason.empty() ? "" : fmt::format("ibdoctor: {}: {}", rule, k_redacted_reason)};
  }
  save_silence(m_folder, silence);
}

void Saver::save(std::vector<SavedPing> pings) const {
  if (m_folder.empty() || pings.empty()) return;
  std::string text;
  for (SavedPing& ping : pings) {
    if (m_redact_key) redact(ping, *m_redact_key);
    text += to_line(ping);
  }
  sys::write_named_file(fmt::format("{}/{}", m_folder, k_pings_file), text);
}

}  // namespace ibdoctor::cluster
