#include "sys/editor.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cstring>

#include "util/error.hpp"
#include "util/text.hpp"

namespace ibdoctor::sys {
namespace {

// Any user could lock "/" itself, and so keep root waiting.
constexpr const char* k_host_lock = "/var/run/ibdoctor.lock";

int error_of(long result) {
  return result < 0 ? errno : 0;
}

void require(int error, std::string_view deed, const std::string& path) {
  if (error != 0) throw Error("cannot {} {}: {}", deed, path, std::strerror(error));
}

// No daemon reads a file of such a name.
std::string draft_of(const std::string& path) {
  return fmt::format("{}/.{}.ibdoctor-new", parent_of(path), base_name(path));
}

Descriptor open_in(const Descriptor& folder, const std::string& path, int flags) {
  return Descriptor(openat(folder.get(), base_name(path).c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
}

// The SELinux label and ACLs are among them.
void copy_attributes(const Descriptor& from, const Descriptor& to) {
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  names.resize(static_cast<size_t>(std::max<ssize_t>(flistxattr(from.get(), names.data(), names.size()), 0)));
  for (const std::string& name : split(names, {"\0", 1})) {
    const ssize_t size = fgetxattr(from.get(), name.c_str(), value.data(), value.size());
    if (size >= 0) fsetxattr(to.get(), name.c_str(), value.data(), static_cast<size_t>(size), 0);
  }
}

int take_over(const Descriptor& old, const Descriptor& draft) {
  struct stat file{};
  if (fstat(old.get(), &file) != 0 || fchown(draft.get(), file.st_uid, file.st_gid) != 0) return errno;
  copy_attributes(old, draft);
  return error_of(fchmod(draft.get(), file.st_mode & 07777U));
}

bool is_host_root(const Descriptor& folder) {
  struct stat one{};
  struct stat host{};
  return fstat(folder.get(), &one) == 0 && stat("/", &host) == 0 && one.st_dev == host.st_dev &&
         one.st_ino == host.st_ino;
}

}  // namespace

Editor::Editor(const std::string& root)
    : m_root(open(root.empty() ? "/" : root.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  require(error_of(m_root.get()), "read the tree", root);
  const bool host = is_host_root(m_root);
  m_lock = Descriptor(host ? open(k_host_lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600)
                           : fcntl(m_root.get(), F_DUPFD_CLOEXEC, 0));
  require(error_of(m_lock ? TEMP_FAILURE_RETRY(flock(m_lock.get(), LOCK_EX)) : -1), "lock", host ? k_host_lock : root);
}

// Closed, with errno set, if the way there has a gap or a link.
Descriptor Editor::folder_of(const std::string& path) const {
  Descriptor folder = open_in(m_root, ".", O_DIRECTORY);
  for (const std::string& name : split(parent_of(path), "/")) {
    if (name == "..") throw Error("{} is not a plain path", path);
    if (folder) folder = open_in(folder, name, O_DIRECTORY);
  }
  return folder;
}

int Editor::try_write(const std::string& path, std::string_view text, unsigned mode_if_new) const {
  remove_draft(path);
  const Descriptor folder = folder_of(path);
  if (!folder) return errno;
  const Descriptor old = open_in(folder, path, O_RDONLY);
  if (!old && errno != ENOENT) return errno;
  const Descriptor draft = open_in(folder, draft_of(path), O_WRONLY | O_CREAT | O_EXCL);
  int error = draft ? write_all(draft.get(), text) : errno;
  if (error == 0) error = old ? take_over(old, draft) : error_of(fchmod(draft.get(), mode_if_new));
  if (error == 0) error = error_of(fsync(draft.get()));
  if (error == 0)
    error = error_of(renameat(folder.get(), base_name(draft_of(path)).c_str(), folder.get(), base_name(path).c_str()));
  if (error != 0) remove_draft(path);
  fsync(folder.get());
  return error;
}

void Editor::write(const std::string& path, std::string_view text, unsigned mode_if_new) const {
  require(try_write(path, text, mode_if_new), "write", path);
}

void Editor::restore(const std::string& path, std::string_view text) const {
  int error = try_write(path, text, 0644);
  if (error == ENOSPC || error == EDQUOT) {
    const Descriptor file = open_in(folder_of(path), path, O_WRONLY);
    // A second name of the file may lie outside the tree.
    if (struct stat status{}; fstat(file.get(), &status) == 0 && status.st_nlink == 1) {
      error = write_all(file.get(), text);
      if (error == 0) error = error_of(ftruncate(file.get(), std::ssize(text)));
      if (error == 0) error = error_of(fsync(file.get()));
    }
  }
  require(error, "write", path);
}

void Editor::make_folder(const std::string& path) const {
  const Descriptor parent = folder_of(path);
  const mode_t mask = umask(0);
  const int error = error_of(parent ? mkdirat(parent.get(), base_name(path).c_str(), 0755) : -1);
  umask(mask);
  require(error == EEXIST ? 0 : error, "make the folder", path);
  fsync(parent.get());
}

// Opening a device node to change it would reach its driver, and O_PATH does not.
void Editor::set_mode(const std::string& path, unsigned mode) const {
  const Descriptor file = open_in(folder_of(path), path, O_PATH);
  struct stat status{};
  int error = error_of(file ? fstat(file.get(), &status) : -1);
  if (error == 0 && (S_ISLNK(status.st_mode) || status.st_nlink > 1)) error = EMLINK;
  if (error == 0) error = error_of(chmod(fmt::format("/proc/self/fd/{}", file.get()).c_str(), mode));
  require(error, "change the mode of", path);
}

void Editor::remove(const std::string& path) const {
  const Descriptor folder = folder_of(path);
  if (!folder || !open_in(folder, path, O_PATH)) return;
  require(error_of(unlinkat(folder.get(), base_name(path).c_str(), 0)), "remove", path);
  fsync(folder.get());
}

void Editor::remove_draft(const std::string& path) const {
  remove(draft_of(path));
}

void Editor::remove_folder_if_empty(const std::string& path) const {
  unlinkat(folder_of(path).get(), base_name(path).c_str(), AT_REMOVEDIR);
}

}  // namespace ibdoctor::sys
