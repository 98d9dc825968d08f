#include "model/snapshot.hpp"

#include "model/stored.hpp"
#include "util/lists.hpp"
#include "util/search.hpp"

namespace ibdoctor {
namespace {

struct StoredSnapshot {
  int schema = 0;
  std::optional<Node> node{};
};
IBDOCTOR_STORED(StoredSnapshot, schema, node)

// Job output and mail put lines before and after the document.
std::string_view document_in(std::string_view text) {
  const size_t schema = text.find("\"schema\"");
  const size_t line = text.rfind("\n{", schema);
  text.remove_prefix(std::min(line == std::string_view::npos ? text.find('{') : line + 1, text.size()));
  const size_t last_line = text.find("\n}");
  return text.substr(0, last_line == std::string_view::npos ? text.rfind('}') + 1 : last_line + 2);
}

// The host of each snapshot in the text. It is not parsed, since the output of several nodes may be mixed.
Strings hosts_of_snapshots(std::string_view text) {
  constexpr std::string_view k_node = "\"node\":";
  Strings hosts;
  for (size_t start = find_in_large(text, k_node); start != std::string_view::npos;) {
    const size_t next = find_in_large(text, k_node, start + 1);
    const std::string_view node = trim(text.substr(start, next - start).substr(k_node.size()));
    if (node.starts_with('{')) {
      const std::string_view host = cut(cut(cut(node, "\"host\":").second, "\"").second, "\"").first;
      hosts.emplace_back(host.empty() ? "an unnamed host" : host);
    }
    start = next;
  }
  return hosts;
}

}  // namespace

std::string to_snapshot(const Node& node) {
  return codec::dump({{"schema", k_snapshot_schema}, {"ibdoctor", IBDOCTOR_VERSION}, {"node", codec::encode(node)}});
}

Node from_snapshot(std::string_view text, std::string_view name) {
  if (trim(text).empty()) throw Error("{} is empty", name);
  text = utf8_text(text, name);
  if (!has(text, "\"schema\"")) throw Error("{} is not a snapshot; 'ibdoctor snapshot' makes one", name);
  if (const Strings hosts = hosts_of_snapshots(text); hosts.size() > 1) {
    throw Error(
        "{} holds {} snapshots, of {}; give each a file of its own, as 'ibdoctor snapshot -o FOLDER' does, "
        "and judge them together with 'ibdoctor cluster --from FOLDER'",
        name, hosts.size(), in_words(hosts));
  }
  StoredSnapshot stored;
  try {
    stored = codec::decode_up_to<StoredSnapshot>(k_snapshot_schema, document_in(text));
  } catch (const Error& error) {
    throw Error("{} is a damaged snapshot: {}", name, error.what());
  }
  if (stored.schema > k_snapshot_schema) {
    throw Error("{} has schema {}, from a newer ibdoctor; this one reads up to {}", name, stored.schema,
                k_snapshot_schema);
  }
  if (stored.schema < 1 || !stored.node)
    throw Error("{} is a damaged snapshot: it holds no node's facts; a report is not a snapshot", name);
  return std::move(*stored.node);
}

}  // namespace ibdoctor
