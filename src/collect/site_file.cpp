#include "collect/site_file.hpp"

#include <memory>
#include <set>

#include "model/fabric.hpp"
#include "model/node_set.hpp"
#include "sys/file.hpp"
#include "util/error.hpp"
#include "util/lists.hpp"
#include "util/toml.hpp"

namespace ibdoctor::collect {
namespace {

constexpr int k_site_schema = 1;
constexpr std::string_view k_redact_key = "redact_key";

template <typename Number>
Number positive(const toml::node& value) {
  const auto number = value.is_number() ? value.value<Number>() : std::nullopt;
  if (!(number > 0))
    throw Error("must be a positive {}, without quotes or a unit",
                std::is_integral_v<Number> ? "whole number" : "number");
  return *number;
}

std::string quoted_text(const toml::node& value) {
  if (!value.is_string()) throw Error("must be text in quotes");
  return *value.value<std::string>();
}

const toml::table& table_in(const toml::node& value) {
  if (!value.is_table()) throw Error("must be a table");
  return *value.as_table();
}

std::string redact_key_in(const toml::node& value) {
  constexpr size_t k_shortest_key = 16;
  std::string key = quoted_text(value);
  if (key.size() < k_shortest_key)
    throw Error("must have at least {} characters; 'openssl rand -hex 16' makes one", k_shortest_key);
  return key;
}

void take_variables(const toml::node& table, Environment& variables, Site& site) {
  for (const auto& [name, value] : table_in(table)) {
    const auto is_foreign = [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; };
    if (name.empty() || std::ranges::any_of(name, is_foreign))
      throw Error("has '{}', which is no variable's name", name.str());
    // A key that was added at the end of the file falls into its last table, and must not reach the jobs.
    if (name == k_redact_key) {
      site.misplaced_key_line = value.source().begin.line;
      continue;
    }
    variables[std::string(name)] =
        value.is_integer() ? std::to_string(*value.value<std::int64_t>()) : quoted_text(value);
  }
}

PortRole role_in(const toml::node& value) {
  const auto role = from_name<PortRole>(quoted_text(value));
  if (!role) throw Error("must give each port one of the roles {}", as_choice(all_names<PortRole>()));
  return *role;
}

Strings versions_in(const toml::node& value) {
  if (!value.is_array()) return {quoted_text(value)};
  Strings versions;
  for (const toml::node& version : *value.as_array()) versions.push_back(quoted_text(version));
  return versions;
}

void take_adapters(const toml::node& value, Site& site) {
  for (const auto& [pattern, section] : table_in(value)) {
    if (table_in(section).size() != 1 || !table_in(section).contains("env"))
      throw Error(R"(must have only tables such as [adapters."mlx5_*".env])");
    take_variables(*table_in(section).get("env"), site.variables_by_adapter[std::string(pattern)], site);
  }
}

// TOML has infinity, which a snapshot could not hold.
double finite_positive(const toml::node& value) {
  return std::min(positive<double>(value), std::numeric_limits<double>::max());
}

void take_key(std::string_view key, const toml::node& value, Site& site) {
  if (key == "ignore") {
    if (!value.is_array()) throw Error(R"(must be a list of rule ids, as in ["ID", "ID"])");
    for (const toml::node& id : *value.as_array()) {
      site.ignore.push_back(quoted_text(id));
      site.named_rules.push_back({site.ignore.back(), id.source().begin.line});
    }
  } else if (key == "fabric") {
    site.fabric = quoted_text(value);
    if (!is_fabric(site.fabric)) throw Error("{}", k_no_fabric);
  } else if (key == "env") {
    take_variables(value, site.variables, site);
  } else if (key == "adapters") {
    take_adapters(value, site);
  } else if (key == "roles") {
    for (const auto& [pattern, role] : table_in(value)) site.roles[std::string(pattern)] = role_in(role);
  } else if (key == "firmware") {
    for (const auto& [board, versions] : table_in(value)) site.firmware[std::string(board)] = versions_in(versions);
  } else if (key == "rate") {
    site.rate = finite_positive(value);
  } else if (key == "active_ports") {
    site.active_ports = positive<int>(value);
  } else if (key == "mtu") {
    site.mtu = positive<int>(value);
  } else if (key == "min_gbps") {
    site.least_gbps = finite_positive(value);
  } else if (key == "max_latency_us") {
    site.most_latency_us = finite_positive(value);
  } else if (key == "history") {
    site.history = quoted_text(value);
    if (!site.history.starts_with('/')) throw Error("must be a folder's path that starts with /");
  } else if (key == k_redact_key) {
    throw Error("is the same for all hosts, and must stand before the first section");
  } else {
    const auto guess = nearest(key, {"ignore", "fabric", "rate", "active_ports", "mtu", "roles", "firmware", "env",
                                     "adapters", "hosts", "history", "min_gbps", "max_latency_us", "redact_key"});
    throw Error("is not a known key{}", guess ? "; did you mean " + *guess + "?" : "");
  }
}

bool has_wildcard(std::string_view names) {
  return names.find_first_of("*?") != std::string_view::npos;
}

// Hosts are compared without their domains, so "*.gpu.example.org" would wrongly match them all.
bool can_match_a_host(const std::string& name) {
  const bool selects_by_domain = has(name, ".") && trim(cut(name, ".").first, "*?").empty();
  return !selects_by_domain && name.find_first_of(R"("#$%'()+/;<=>@\`{|}~)") == std::string::npos;
}

// The hosts that the heading of a section selects: a node set whose names may have "*" and "?".
class HostSelection {
 public:
  explicit HostSelection(std::string_view heading) {
    const Strings names = expand_hosts(heading);
    if (!has_wildcard(heading)) {
      m_hosts = map_to(names, short_host);
      std::ranges::sort(m_hosts);
    }
    for (const auto& [operation, text] : terms_of(heading)) {
      // Expanding a large set a second time is slow, so a heading of one term is not.
      const Strings patterns = text == heading ? names : expand_hosts(text);
      const bool is_usable = std::ranges::all_of(patterns, can_match_a_host);
      if (!is_usable) m_unusable.push_back(text);
      if (has_wildcard(heading)) m_terms.push_back({operation, is_usable, map_to(patterns, short_host)});
    }
    if (m_hosts.empty() && m_terms.empty() && m_unusable.empty()) m_unusable.emplace_back(heading);
  }

  bool selects(const std::string& host) const {
    bool selected = std::ranges::binary_search(m_hosts, host);
    for (const Term& term : m_terms) {
      const bool matches = term.is_usable && std::ranges::any_of(term.patterns, [&](const std::string& pattern) {
                             return matches_glob(pattern, host);
                           });
      if (term.operation == ',') {
        selected = selected || matches;
      } else if (!term.is_usable) {
        selected = false;  // "node*!@login" must not reach the login nodes
      } else if (term.operation == '^') {
        selected = selected != matches;
      } else {
        selected = selected && matches == (term.operation == '&');
      }
    }
    return selected;
  }

  const Strings& unusable() const { return m_unusable; }

 private:
  struct Term {
    char operation;
    bool is_usable;
    Strings patterns;
  };

  // "a[1,2],b*!b1" gives {',', "a[1,2]"}, {',', "b*"} and {'!', "b1"}.
  static std::vector<std::pair<char, std::string>> terms_of(std::string_view heading) {
    std::vector<std::pair<char, std::string>> terms{{',', ""}};
    bool in_brackets = false;
    for (const char letter : heading) {
      if (letter == '[' || letter == ']') in_brackets = letter == '[';
      if (in_brackets || !has(",!&^ \t\r\n", {&letter, 1})) {
        terms.back().second += letter;
      } else {
        terms.emplace_back(has("!&^", {&letter, 1}) ? letter : ',', "");
      }
    }
    std::erase_if(terms, [](const auto& term) { return term.second.empty(); });
    return terms;
  }

  Strings m_hosts;            // sorted, for a heading without wildcards
  std::vector<Term> m_terms;  // for one with them
  Strings m_unusable;
};

class SiteFile {
 public:
  SiteFile(std::string_view text, const std::string& path) : m_file(parse_toml(text, path)), m_common{.source = path} {
    try {
      read_top();
      if (m_file.contains("hosts")) read_sections();
    } catch (const Error& error) {
      throw Error("{}:{}: '{}' {}", path, m_line, m_key, error.what());
    }
    std::set<std::string> seen;
    std::vector<NamedRule> first_mentions;
    for (const NamedRule& rule : m_common.named_rules) {
      if (seen.insert(rule.id).second) first_mentions.push_back(rule);
    }
    m_common.named_rules = first_mentions;
  }

  Site site_of(const std::string& host) const {
    Site site = m_common;
    for (const auto& [hosts, keys] : m_sections) {
      if (!hosts.selects(host)) continue;
      for (const auto& [key, value] : *keys) take_key(key.str(), value, site);
    }
    site.named_rules = m_common.named_rules;
    return site;
  }

 private:
  void read_top() {
    for (const auto& [key, value] : in_file_order(m_file)) {
      at(key, *value);
      if (key == "schema") {
        if (positive<int>(*value) > k_site_schema) throw Error("is that of a newer ibdoctor");
      } else if (key == k_redact_key) {
        m_common.redact_key = redact_key_in(*value);
      } else if (key != "hosts") {
        take_key(key, *value, m_common);
      }
    }
  }

  void read_sections() {
    for (const auto& [heading, section] : in_file_order(section_of("hosts", *m_file.get("hosts")))) {
      const toml::table& keys = section_of(heading, *section);
      m_sections.emplace_back(HostSelection(heading), &keys);
      for (const std::string& name : m_sections.back().first.unusable())
        m_common.unusable_names.push_back({name, m_line});
      Site checked;
      for (const auto& [key, value] : keys) take_key(at(key.str(), value), value, checked);
      append(m_common.named_rules, checked.named_rules);
      if (checked.misplaced_key_line) m_common.misplaced_key_line = checked.misplaced_key_line;
    }
  }

  const std::string& at(std::string_view key, const toml::node& value) {
    m_line = value.source().begin.line;
    return m_key = key;
  }

  const toml::table& section_of(std::string_view key, const toml::node& value) {
    at(key, value);
    if (!value.is_table()) throw Error(R"(must be a section, such as [hosts."gpu[01-16]"])");
    return *value.as_table();
  }

  static std::vector<std::pair<std::string, const toml::node*>> in_file_order(const toml::table& table) {
    std::vector<std::pair<std::string, const toml::node*>> entries;
    for (const auto& [key, value] : table) entries.emplace_back(key.str(), &value);
    std::ranges::sort(entries, {}, [](const auto& entry) { return entry.second->source().begin.line; });
    return entries;
  }

  toml::table m_file;
  Site m_common;
  std::vector<std::pair<HostSelection, const toml::table*>> m_sections;
  // What is being read, for the message about a mistake.
  toml::source_index m_line = 0;
  std::string m_key;
};

}  // namespace

Site parse_site_file(std::string_view text, const std::string& path, const std::string& host) {
  return SiteFile(text, path).site_of(host);
}

std::function<Site(const std::string& host)> sites_by_host(std::string_view text, const std::string& path) {
  return [file = std::make_shared<const SiteFile>(text, path)](const std::string& host) { return file->site_of(host); };
}

std::string site_file_text(const std::string& path) {
  constexpr size_t k_largest_site_file = size_t{16} << 20U;
  return sys::read_named_file(path, k_largest_site_file);
}

Site read_site_file(const std::string& path, const std::string& host) {
  return parse_site_file(site_file_text(path), path, host);
}

}  // namespace ibdoctor::collect
