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

// A name, of which the tail is folded already.
using HalfFolded = std::pair<std::string, std::string>;

// Folds the last number of each head, among names that are otherwise equal.
std::set<HalfFolded> fold_last_numbers(const std::set<HalfFolded>& names) {
  std::map<HalfFolded, Indexes> groups;
  std::set<HalfFolded> folded;
  for (const auto& [head, tail] : names) {
    const size_t end = head.find_last_of(k_digits, head.find('.')) + 1;
    const size_t start = end == 0 ? 0 : head.find_last_not_of(k_digits, end - 1) + 1;
    if (end == 0 || end - start > k_longest_index) {
      folded.emplace(head, tail);
    } else {
      groups[{head.substr(0, start), head.substr(end) + tail}].insert(head.substr(start, end - start));
    }
  }
  for (const auto& [around, indexes] : groups) {
    const std::string middle = indexes.size() == 1 ? *indexes.begin() : "[" + fold_indexes(indexes) + "]";
    folded.emplace(around.first, middle + around.second);
  }
  return folded;
}

std::string spelled(const std::set<HalfFolded>& names) {
  Strings parts = map_to(names, [](const HalfFolded& name) { return name.first + name.second; });
  std::ranges::sort(parts, natural_less);
  return join(parts, ",");
}

constexpr size_t k_most_hosts = 1'000'000;

void require_few_hosts(std::uint64_t count) {
  if (count > k_most_hosts) throw Error("names over a million hosts");
}

// "07-09,12-16/2" gives "07", "08", "09", "12", "14", "16".
Strings expand_indexes(std::string_view ranges) {
  const auto is_index = [](std::string_view text) { return is_digits(text) && text.size() <= k_longest_index; };
  Strings indexes;
  for (const std::string& range : split(ranges, ", ")) {
    const std::string_view bounds = cut(range, "/").first;
    const std::string_view first = cut(bounds, "-").first;
    const std::string_view last = has(bounds, "-") ? cut(bounds, "-").second : first;
    const std::string_view step = has(range, "/") ? cut(range, "/").second : "1";
    if (!is_index(first) || !is_index(last) || !is_index(step) || leading_number(step) == 0U ||
        leading_number(first) > leading_number(last))
      throw Error("has the bad range '{}'", range);
    require_few_hosts((*leading_number(last) - *leading_number(first)) / *leading_number(step) + indexes.size() + 1);
    for (auto index = *leading_number(first); index <= *leading_number(last); index += *leading_number(step))
      indexes.push_back(fmt::format("{:0{}}", index, first.size()));
  }
  if (indexes.empty()) throw Error("has empty brackets");
  return indexes;
}

void extend(Strings& names, const Strings& endings) {
  constexpr size_t k_longest_name = 255;
  require_few_hosts(names.size() * endings.size());
  if (names.back().size() + endings.back().size() > k_longest_name) throw Error("has a name of over 255 characters");
  Strings longer;
  for (const std::string& start : names) {
    for (const std::string& ending : endings) longer.push_back(start + ending);
  }
  names = std::move(longer);
}

// Takes one name, with its brackets, off the front of the text.
Strings take_pattern(std::string_view& rest) {
  for (Strings names{""};;) {
    const size_t stop = std::min(rest.find_first_of("[],!&^ \t\r\n"), rest.size());
    extend(names, {std::string(rest.substr(0, stop))});
    rest.remove_prefix(stop);
    if (rest.starts_with(']') || (rest.starts_with('[') && !has(rest, "]"))) throw Error("has an unmatched bracket");
    if (!rest.starts_with('[')) return names.front().empty() ? Strings{} : names;
    const auto [ranges, after] = cut(rest.substr(1), "]");
    extend(names, expand_indexes(ranges));
    rest = after;
  }
}

}  // namespace

Strings expand_hosts(std::string_view node_set) {
  std::set<std::string> hosts;
  size_t named = 0;
  for (char operation = ',';; operation = node_set.front(), node_set.remove_prefix(1)) {
    const Strings names = take_pattern(node_set);
    require_few_hosts(named += names.size());
    if (names.empty() && has("!&^", {&operation, 1})) throw Error("has no name after '{}'", operation);
    std::set<std::string> operand(names.begin(), names.end());
    if (operation == '&') {
      std::erase_if(hosts, [&](const std::string& host) { return !operand.contains(host); });
    } else if (operation == '!' || operation == '^') {
      std::erase_if(operand, [&](const std::string& host) { return hosts.erase(host) > 0; });
    }
    if (operation != '&' && operation != '!') hosts.merge(operand);
    if (node_set.empty()) break;
  }
  Strings sorted(hosts.begin(), hosts.end());
  std::ranges::stable_sort(sorted, natural_less);
  return sorted;
}

std::string short_host(std::string_view host) {
  const std::string_view name = cut(host, ".").first;
  return std::string(is_digits(name) ? host : name);
}

std::string fold_hosts(const Strings& hosts) {
  std::set<HalfFolded> names;
  for (const std::string& host : hosts) names.emplace(host, "");
  for (auto further = fold_last_numbers(names); further != names; further = fold_last_numbers(names)) names = further;
  return spelled(names);
}

std::string fold_for_slurm(const Strings& hosts) {
  std::set<HalfFolded> foldable;
  std::set<HalfFolded> whole;
  for (const std::string& host : hosts)
    (!has(host, ".") && host.find_last_of(k_digits) + 1 == host.size() ? foldable : whole).emplace(host, "");
  whole.merge(fold_last_numbers(foldable));
  return spelled(whole);
}

}  // namespace ibdoctor
