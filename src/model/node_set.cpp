#include "model/node_set.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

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

}  // namespace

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
