#include "model/snapshot.hpp"

#include "model/stored.hpp"

namespace ibdoctor {
namespace {

// Job output and mail put lines before and after the document.
std::string_view document_in(std::string_view text) {
  const size_t schema = text.find("\"schema\"");
  const size_t line = text.rfind("\n{", schema);
  text.remove_prefix(std::min(line == std::string_view::npos ? text.find('{') : line + 1, text.size()));
  const size_t last_line = text.find("\n}");
  return text.substr(0, last_line == std::string_view::npos ? text.rfind('}') + 1 : last_line + 2);
}

}  // namespace

std::string to_snapshot(const Node& node) {
  return codec::dump({{"schema", k_snapshot_schema}, {"ibdoctor", IBDOCTOR_VERSION}, {"node", codec::encode(node)}});
}

Node from_snapshot(std::string_view text, std::string_view name) {
  if (trim(text).empty()) throw Error("{} is empty", name);
  text = utf8_text(text, name);
  if (!has(text, "\"schema\"")) throw Error("{} is not a snapshot; 'ibdoctor snapshot' makes one", name);
  Node node;
  int schema = 0;
  try {
    const codec::Json document = codec::parse(document_in(text));
    codec::decode(document.at("schema"), schema);
    if (schema < 1 || document.contains("findings"))
      throw Error("it holds no node's facts; a report is not a snapshot");
    if (schema <= k_snapshot_schema) codec::decode(document.at("node"), node);
  } catch (const std::exception& error) {
    throw Error("{} is a damaged snapshot: {}", name, codec::cause_of(error));
  }
  if (schema > k_snapshot_schema) {
    throw Error("{} has schema {}, from a newer ibdoctor; this one reads up to {}", name, schema, k_snapshot_schema);
  }
  return node;
}

std::string to_message(const Ping& ping) {
  return codec::dump(codec::encode(ping));
}

Ping ping_in(std::string_view message) try {
  Ping ping;
  codec::decode(codec::parse(message), ping);
  return ping;
} catch (const std::exception& error) {
  throw Error("its result is damaged: {}", codec::cause_of(error));
}

}  // namespace ibdoctor
