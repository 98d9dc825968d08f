#include "collect/device_nodes.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include "collect/accounts.hpp"

namespace ibdoctor::collect {
namespace {

Access access_by_mode(const struct stat& file, const Subject& subject) {
  const auto grants = [&](unsigned shift) {
    return (file.st_mode >> shift & 06U) == 06U ? Access::allowed : Access::denied;
  };
  if (subject.uid == 0) return Access::allowed;
  if (subject.uid == file.st_uid) return grants(6);
  if (contains(subject.groups, file.st_gid)) return grants(3);
  const bool may_be_member = !subject.uid && file.st_gid != 0 && grants(3) == Access::allowed;
  return may_be_member && grants(0) == Access::denied ? Access::unknown : grants(0);
}

Access access_to(const sys::Tree& tree, const std::string& path, const struct stat& file, const Subject& subject) {
  if (tree.live() && subject.kind == SubjectKind::self) {
    return access(path.c_str(), R_OK | W_OK) == 0 ? Access::allowed : Access::denied;
  }
  const bool has_acl = tree.live() && getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
  return has_acl ? Access::unknown : access_by_mode(file, subject);
}

}  // namespace

std::optional<std::vector<DeviceNode>> read_device_nodes(sys::Tree& tree, const Subject& subject, bool with_names) {
  const std::string folder = "/dev/infiniband";
  Strings paths = tree.files_in(folder);
  const auto others = tree.list("/dev");
  if (!others) return std::nullopt;
  for (const std::string& name : *others) {
    if (name.starts_with("ipath") || name.starts_with("hfi1")) paths.push_back("/dev/" + name);
  }
  const auto describe = [&](const std::string& path, const struct stat& file, Access access) {
    return DeviceNode{base_name(path),
                      path,
                      file.st_mode & 0777U,
                      with_names ? user_name(tree, file.st_uid) : "",
                      with_names ? group_name(tree, file.st_gid) : "",
                      access};
  };
  std::vector<DeviceNode> nodes;
  for (const std::string& path : paths) {
    const auto file = tree.status(path);
    if (file && !S_ISDIR(file->st_mode)) nodes.push_back(describe(path, *file, access_to(tree, path, *file, subject)));
  }
  const bool folder_closed = tree.failures().contains(folder) || (nodes.empty() && !paths.empty());
  return folder_closed ? std::nullopt : std::optional(nodes);
}

}  // namespace ibdoctor::collect
