#include "collect/accounts.hpp"

#include <grp.h>
#include <pwd.h>

#include <climits>

#include "util/lists.hpp"

namespace ibdoctor::collect {
namespace {

// The lines of /etc/passwd or /etc/group, less the password: name, number, then the rest.
std::vector<Strings> account_records(sys::Tree& tree, const std::string& path) {
  std::vector<Strings> records;
  for (const std::string& line : split(tree.value(path), "\r\n")) {
    const auto [name, rest] = cut(line, ":");
    Strings fields = split(cut(rest, ":").second, ":,");
    fields.emplace(fields.begin(), name);
    if (fields.size() > 1 && is_digits(fields[1])) records.push_back(fields);
  }
  return records;
}

std::string name_in_file(sys::Tree& tree, const std::string& path, unsigned number) {
  for (const Strings& record : account_records(tree, path)) {
    if (leading_number(record[1]) == number) return record[0];
  }
  return std::to_string(number);
}

std::optional<Account> account_in_files(sys::Tree& tree, const std::string& user) {
  const auto number = [](const std::string& field) { return leading_number<unsigned>(field).value_or(0); };
  for (const Strings& record : account_records(tree, "/etc/passwd")) {
    if (record[0] != user || record.size() < 3) continue;
    const std::string* home = first_where(record, [](const std::string& field) { return field.starts_with('/'); });
    Account account{number(record[1]), {number(record[2])}, home != nullptr ? *home : ""};
    for (const Strings& group : account_records(tree, "/etc/group")) {
      if (contains(group | std::views::drop(2), user)) account.groups.push_back(number(group[1]));
    }
    return account;
  }
  return std::nullopt;
}

}  // namespace

std::string user_name(sys::Tree& tree, unsigned uid) {
  if (uid == 0) return "root";
  const passwd* entry = tree.live() ? getpwuid(uid) : nullptr;
  return entry != nullptr ? entry->pw_name : name_in_file(tree, "/etc/passwd", uid);
}

std::string group_name(sys::Tree& tree, unsigned gid) {
  if (gid == 0) return "root";
  const group* entry = tree.live() ? getgrgid(gid) : nullptr;
  return entry != nullptr ? entry->gr_name : name_in_file(tree, "/etc/group", gid);
}

std::optional<Account> find_account(sys::Tree& tree, const std::string& user) {
  const passwd* entry = tree.live() ? getpwnam(user.c_str()) : nullptr;
  if (entry == nullptr) return account_in_files(tree, user);
  int count = NGROUPS_MAX;
  Account account{entry->pw_uid, std::vector<unsigned>(NGROUPS_MAX), entry->pw_dir};
  getgrouplist(user.c_str(), entry->pw_gid, account.groups.data(), &count);
  account.groups.resize(static_cast<size_t>(count));
  return account;
}

}  // namespace ibdoctor::collect
