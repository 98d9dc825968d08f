#include "collect/site_file.hpp"

#include "model/fabric.hpp"
#include "model/node_set.hpp"
#include "sys/file.hpp"
#include "util/error.hpp"
#include "util/toml.hpp"

namespace ibdoctor::collect {
namespace {

constexpr int k_site_schema = 1;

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

void take_variables(const toml::node& table, Environment& variables) {
  for (const auto& [name, value] : table_in(table)) {
    const auto is_foreign = [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '_'; };
    if (name.empty() || std::ranges::any_of(name, is_foreign))
      throw Error("has '{}', which is no variable's name", name.str());
    variables[std::string(name)] =
        value.is_integer() ? std::to_string(*value.value<std::int64_t>()) : quoted_text(value);
  }
}

void take_key(std::string_view key, const toml::node& value, Site& site) {
  if (key == "ignore") {
    if (!value.is_array()) throw Error(R"(must be a list, such as ["port-errors"])");
    for (const toml::node& id : *value.as_array()) site.ignore.push_back(quoted_text(id));
  } else if (key == "fabric") {
    site.fabric = quoted_text(value);
    if (!is_fabric(site.fabric)) throw Error("{}", k_no_fabric);
  } else if (key == "env") {
    take_variables(value, site.variables);
  } else if (key == "adapters") {
    for (const auto& [pattern, section] : table_in(value)) {
      if (table_in(section).size() != 1 || !table_in(section).contains("env"))
        throw Error(R"(must have only tables such as [adapters."mlx5_*".env])");
      take_variables(*table_in(section).get("env"), site.variables_by_adapter[std::string(pattern)]);
    }
  } else if (key == "rate") {
    site.rate = positive<double>(value);
  } else if (key == "active_ports") {
    site.active_ports = positive<int>(value);
  } else if (key == "mtu") {
    site.mtu = positive<int>(value);
  } else {
    const auto guess = nearest(key, {"ignore", "fabric", "rate", "active_ports", "mtu", "env", "adapters", "hosts"});
    throw Error("is not a known key{}", guess ? "; did you mean " + *guess + "?" : "");
  }
}

class SiteReader {
 public:
  Site read(const toml::table& file, const std::string& path, const std::string& host) {
    Site site{.source = path};
    for (const auto& [key, value] : in_file_order(file)) {
      at(key, *value);
      if (key == "schema" && positive<int>(*value) > k_site_schema) throw Error("is that of a newer ibdoctor");
      if (key != "schema" && key != "hosts") take_key(key, *value, site);
    }
    if (!file.contains("hosts")) return site;
    for (const auto& [hosts, section] : in_file_order(section_of("hosts", *file.get("hosts")))) {
      const toml::table& keys = section_of(hosts, *section);
      Site other;
      Site& target = contains(map_to(expand_hosts(hosts), short_host), host) ? site : other;
      for (const auto& [key, value] : keys) take_key(at(key.str(), value), value, target);
    }
    return site;
  }

  std::string place() const { return fmt::format("{}: '{}'", m_line, m_key); }

 private:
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

  toml::source_index m_line = 0;
  std::string m_key;
};

}  // namespace

Site parse_site_file(std::string_view text, const std::string& path, const std::string& host) {
  SiteReader reader;
  const toml::table file = parse_toml(text, path);
  try {
    return reader.read(file, path, host);
  } catch (const Error& error) {
    throw Error("{}:{} {}", path, reader.place(), error.what());
  }
}

std::string site_file_text(const std::string& path) {
  constexpr size_t k_largest_site_file = size_t{16} << 20U;
  return sys::read_named_file(path, k_largest_site_file);
}

Site read_site_file(const std::string& path, const std::string& host) {
  return parse_site_file(site_file_text(path), path, host);
}

}  // namespace ibdoctor::collect
