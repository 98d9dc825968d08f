#include "model/redact.hpp"

#include <nettle/hmac.h>

#include <set>

#include <re2/re2.h>
#include <zlib.h>

#include "model/fabric.hpp"
#include "model/stored.hpp"

namespace ibdoctor {
namespace {

// Only a part of it is ever shown, so many originals fit each stand-in.
std::uint32_t digest(std::string_view text, std::string_view key) {
  const auto bytes_of = [](std::string_view letters) { return reinterpret_cast<const std::uint8_t*>(letters.data()); };
  if (key.empty()) return static_cast<std::uint32_t>(crc32_z(0, bytes_of(text), text.size()));
  hmac_sha256_ctx context{};
  hmac_sha256_set_key(&context, key.size(), bytes_of(key));
  hmac_sha256_update(&context, text.size(), bytes_of(text));
  std::array<std::uint8_t, 4> start{};
  hmac_sha256_digest(&context, start.size(), start.data());
  std::uint32_t number = 0;
  for (const std::uint8_t byte : start) number = number << 8U | byte;
  return number;
}

std::string replace_each(const std::string& text, const RE2& pattern,
                         const std::function<std::string(const std::string&)>& replacement) {
  std::string result;
  size_t done = 0;
  for (re2::StringPiece match; pattern.Match(text, done, text.size(), RE2::UNANCHORED, &match, 1);) {
    const auto start = static_cast<size_t>(match.data() - text.data());
    result += text.substr(done, start - done) + replacement(std::string(match));
    done = start + match.size();
  }
  return result + text.substr(done);
}

// The digits stay, so that node sets still fold.
std::string hidden_hosts(const std::string& text, std::string_view key) {
  static const RE2 k_letters("[A-Za-z]+");
  return replace_each(text, k_letters, [&](const std::string& word) {
    std::string letters;
    for (std::uint32_t rest = digest(word, key); letters.size() < 4; rest /= 26)
      letters += static_cast<char>('a' + rest % 26);
    return letters;
  });
}

std::string hidden_account(const std::string& name, std::string_view key) {
  return fmt::format("user{:04x}", digest(name, key) & 0xffffU);
}

void hide_bytes(std::span<std::uint8_t> bytes, std::uint8_t first, std::string_view key) {
  if (std::ranges::count(bytes, 0) == std::ssize(bytes)) return;
  std::uint32_t rest = digest(std::string(bytes.begin(), bytes.end()), key);
  std::ranges::fill(bytes, 0);
  bytes[0] = first;
  for (std::uint8_t& byte : bytes.last(3)) byte = static_cast<std::uint8_t>(std::exchange(rest, rest >> 8U));
}

// Loopback, link-local and InfiniBand's own prefixes are the same everywhere, and the rules go by them.
Address hidden_address(Address address, std::string_view key) {
  const std::span bytes(address.bytes);
  if (!address.is_ipv4()) {
    if (bytes[0] != 0xfe) hide_bytes(bytes.first(8), 0xfd, key);
    hide_bytes(bytes.last(8), 0x02, key);
  } else if (bytes[12] != 0 && bytes[12] != 127 && bytes[12] != 255 && !address.is_link_local()) {
    // Each byte is changed by those before it alone, so addresses that began alike still do.
    bytes[14] ^= static_cast<std::uint8_t>(digest(fmt::format("{}.{}", bytes[12], bytes[13]), key));
    bytes[13] ^= static_cast<std::uint8_t>(digest(std::to_string(bytes[12]), key));
    bytes[12] = 10;
  }
  return address;
}

// A GUID is written as the second half of a GID.
std::string hidden_addresses(const std::string& text, std::string_view key) {
  static const RE2 k_address(
      R"((?i)\b(?:[0-9a-f]{4}:){3}(?:(?:[0-9a-f]{4}:){4})?[0-9a-f]{4}\b|\b[0-9a-f]{4}:[0-9a-f:]*:[0-9a-f]*|\b\d+\.\d+\.\d+\.\d+\b)");
  return replace_each(text, k_address, [&](const std::string& word) {
    constexpr size_t k_guid_length = 19;
    const bool in_full = (word.size() == k_guid_length || word.size() == 2 * k_guid_length + 1) && !has(word, "::");
    const auto address = Address::parse(in_full && word.size() == k_guid_length ? "::" + word : word);
    if (!address) return word;
    const Address hidden = hidden_address(*address, key);
    if (!in_full) return hidden.text();
    std::string groups;
    for (size_t index = 0; index < hidden.bytes.size(); index += 2)
      groups += fmt::format(":{:02x}{:02x}", hidden.bytes.at(index), hidden.bytes.at(index + 1));
    return groups.substr(groups.size() - word.size());
  });
}

// Calls `visit` with each string in a value, and the name of its member or its key.
template <typename Value, typename Visit>
void for_strings(std::string_view name, Value& value, const Visit& visit) {
  if constexpr (std::same_as<Value, std::string>) {
    visit(name, value);
  } else if constexpr (codec::Optional<Value>) {
    if (value) for_strings(name, *value, visit);
  } else if constexpr (codec::List<Value>) {
    for (auto& element : value) for_strings(name, element, visit);
  } else if constexpr (codec::Map<Value>) {
    for (auto& [key, element] : value)
      for_strings(name == "packages" ? "version" : fmt::to_string(key), element, visit);
  } else if constexpr (std::is_class_v<Value>) {
    for_members(value, [&](const char* key, auto& member) { for_strings(key, member, visit); });
  }
}

bool holds_account(std::string_view member) {
  return is_one_of(member, {"user", "owner", "group", "domain"});
}

// A path in one of these may be followed by punctuation.
bool holds_sentence(std::string_view member) {
  return is_one_of(member, {"unread_program", "unread_settings"});
}

bool is_private(std::string_view account) {
  return !is_one_of(account, {"", "*", "root", "rdma", "infiniband"}) && !is_digits(account);
}

std::set<std::string> accounts_in(Node& node) {
  static const RE2 k_home(R"((?i)(?:/(?:home\w*|users?)/|(?:OWNER|GROUP):?=")([^/:\s"]+))");
  std::set<std::string> accounts;
  for_strings("", node, [&](std::string_view member, const std::string& text) {
    if (holds_account(member)) accounts.emplace(trim(text, "@%"));
    std::string name;
    for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, k_home, &name);)
      accounts.emplace(holds_sentence(member) ? trim(name, "'.,;)") : name);
  });
  std::erase_if(accounts, std::not_fn(is_private));
  return accounts;
}

RE2 any_word_of(const std::set<std::string>& words) {
  Strings quoted = map_to(words, [](const std::string& word) { return RE2::QuoteMeta(word); });
  std::erase(quoted, "");
  std::ranges::reverse(quoted);  // a longer name before its own beginning
  return {quoted.empty() ? R"([^\s\S])" : fmt::format(R"(\b(?:{})\b)", join(quoted, "|"))};
}

}  // namespace

std::string redacted_host(const std::string& host, const std::string& key) {
  Node node{.host = {.name = host}, .site = {.redact_key = key}};
  redact(node);
  return node.host.name;
}

void redact(SavedPing& ping, const std::string& key) {
  for (const Side side : k_sides) {
    ping.hosts[side] = redacted_host(ping.hosts[side], key);
    for (Trial& trial : ping.trials) trial.ports[side].address = hidden_addresses(trial.ports[side].address, key);
  }
  for (Trial& trial : ping.trials) {
    if (trial.failure) trial.failure->step = hidden_addresses(trial.failure->step, key);
  }
  if (!ping.lost.empty()) ping.lost = k_redacted_reason;
}

void redact(Node& node) {
  // A subnet prefix by itself looks like a GUID.
  if (const auto network = subnet_named(node.site.fabric); network && !has(node.site.fabric, "/"))
    node.site.fabric = network->text() + "/64";
  // RE2 takes no pattern with invalid UTF-8, and would then hide no name at all.
  for_strings("", node, [](std::string_view, std::string& text) { text = codec::escape_bytes(text); });
  const std::string key = std::exchange(node.site.redact_key, "");
  const auto hide_hosts = [&](const std::string& text) { return hidden_hosts(text, key); };
  const auto hide_account = [&](const std::string& name) { return hidden_account(name, key); };
  const RE2 accounts = any_word_of(accounts_in(node));
  const RE2 host = any_word_of({node.host.name});
  for_strings("", node, [&](std::string_view member, std::string& text) {
    if (is_one_of(member, {"version", "driver_version", "firmware", "kernel", "distribution"})) return;
    const std::string name = lower(member);
    const bool holds_hosts = has(name, "host") || has(name, "nodelist") || has(name, "node_regex") ||
                             name.ends_with("_comm_id") || is_one_of(name, {"job", "pbs_jobid"});
    if (holds_account(member) && is_private(trim(text, "@%"))) {
      text = (text.starts_with('@') ? "@" : "") + hide_account(std::string(trim(text, "@%")));
    } else if (has(text, "/") || is_one_of(member, {"text", "detail"}) || holds_sentence(member)) {
      text = replace_each(text, accounts, hide_account);
    }
    text = hidden_addresses(holds_hosts ? hide_hosts(text) : replace_each(text, host, hide_hosts), key);
  });
  for_strings("", node, [](std::string_view, std::string& text) { text = codec::restore_bytes(text); });
}

}  // namespace ibdoctor
