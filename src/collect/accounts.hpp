#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sys/tree.hpp"

// Users and groups: from the name service on a live host, and from a tree's own files.
namespace ibdoctor::collect {

struct Account {
  unsigned uid = 0;
  std::vector<unsigned> groups{};
  std::string home{};
};

// The number stands in for a name that is not known.
std::string user_name(sys::Tree& tree, unsigned uid);
std::string group_name(sys::Tree& tree, unsigned gid);

std::optional<Account> find_account(sys::Tree& tree, const std::string& user);

}  // namespace ibdoctor::collect
