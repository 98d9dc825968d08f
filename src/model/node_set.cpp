#include "model/node_set.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "util/error.hpp"
#include "util/lists.hpp"

namespace ibdoctor {
namespace {

constexpr std::string_view k_digits = "0123456789";
constexpr size_t k_longest_index = 18;

struct ByWidthThenValue {
  bool operator()(const std::string& left, const std::string& right) const {
    return left.size() != right.size() ? left.size() < right.size() : left < right;
  }
};

using Indexes = std::set<std::string, ByWidthThenValue>;

// "07", "08", "09", "12" give "07-09,12".
std::string fold_indexes(const Indexes& indexes) {
  Strings ranges;
  for (auto first = indexes.begin(); first != indexes.end();) {
    auto last = first;
    const auto successor = [&] { return fmt::format("{:0{}}", *leading_number(*last) + 1, first->size()); };
    while (std::next(last) != indexes.end() && *std::next(last) == successor()) ++last;
    ranges.push_back(first == last ? *first : *first + "-" + *last);
    first = std::next(last);
  }
  return join(ranges, ",");
}

constexpr size_t k_most_hosts = 1'000'000;

// "07-09,12" gives "07", "08", "09", "12".
Strings expand_indexes(std::string_view ranges) {
  Strings indexes;
  for (const std::string& range : split(ranges, ", ")) {
    const auto [first, rest] = cut(range, "-");
    const std::string_view last = has(range, "-") ? rest : first;
    const bool numbers = is_digits(first) && is_digits(last) && std::max(first.size(), last.size()) <= k_longest_index;
    if (!numbers || leading_number(first) > leading_number(last)) throw Error("has the bad range '{}'", range);
    if (*leading_number(last) - *leading_number(first) + indexes.size() >= k_most_hosts)
      throw Error("names over a million hosts");
    for (auto index = *leading_number(first); index <= *leading_number(last); ++index)
      indexes.push_back(fmt::format("{:0{}}", index, first.size()));
  }
  if (indexes.empty()) throw Error("has empty brackets");
  return indexes;
}

Strings combined(const Strings& starts, const Strings& endings) {
  if (starts.size() * endings.size() > k_most_hosts) throw Error("names over a million hosts");
  Strings names;
  for (const std::string& start : starts) {
    for (const std::string& ending : endings) names.push_back(start + ending);
  }
  return names;
}

}  // namespace

Strings expand_hosts(std::string_view node_set) {
  Strings hosts;
  Strings names{""};
  for (std::string_view rest = node_set;;) {
    const size_t stop = std::min(rest.find_first_of("[], "), rest.size());
    names = combined(names, {std::string(rest.substr(0, stop))});
    rest.remove_prefix(stop);
    if (rest.starts_with(']') || (rest.starts_with('[') && !has(rest, "]"))) throw Error("has an unmatched bracket");
    if (rest.starts_with('[')) {
      const auto [ranges, after] = cut(rest.substr(1), "]");
      names = combined(names, expand_indexes(ranges));
      rest = after;
      continue;
    }
    if (!names.front().empty()) append(hosts, std::exchange(names, {""}));
    if (hosts.size() > k_most_hosts) throw Error("names over a million hosts");
    if (rest.empty()) return hosts;
    rest.remove_prefix(1);
  }
}

std::string short_host(std::string_view host) {
  const std::string_view name = cut(host, ".").first;
  return std::string(is_digits(name) ? host : name);
}

std::string fold_hosts(const Strings& hosts) {
  std::map<std::pair<std::string, std::string>, Indexes> groups;
  for (const std::string& host : hosts) {
    const size_t end = host.find_last_of(k_digits, host.find('.')) + 1;
    const size_t start = end == 0 ? 0 : host.find_last_not_of(k_digits, end - 1) + 1;
    if (end == 0 || end - start > k_longest_index) {
      groups[{host, "\n"}].insert("");  // no suffix holds a line end, so this name stays alone
    } else {
      groups[{host.substr(0, start), host.substr(end)}].insert(host.substr(start, end - start));
    }
  }
  Strings parts;
  for (const auto& [around, indexes] : groups) {
    const auto& [prefix, suffix] = around;
    const std::string middle = indexes.size() == 1 ? *indexes.begin() : "[" + fold_indexes(indexes) + "]";
    parts.push_back(fmt::format("{}{}{}", prefix, middle, trim(suffix)));
  }
  return join(parts, ",");
}

}  // namespace ibdoctor
