#include "cluster/saver.hpp"

#include "cluster/folder.hpp"
#include "model/redact.hpp"
#include "model/snapshot.hpp"
#include "sys/file.hpp"

namespace ibdoctor::cluster {

Saver::Saver(std::string folder, std::optional<std::string> redact_key)
    : m_folder(std::move(folder)), m_redact_key(std::move(redact_key)) {
  if (!m_folder.empty()) make_folder(m_folder);
}

void Saver::save(Node node) const {
  if (m_folder.empty()) return;
  if (m_redact_key) {
    node.site.redact_key = *m_redact_key;
    redact(node);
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
