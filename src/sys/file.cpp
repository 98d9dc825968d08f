#include "sys/file.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "util/error.hpp"
#include "util/text.hpp"

namespace ibdoctor::sys {
namespace {

void require_written(int error, const std::string& path) {
  if (error != 0) throw Error("cannot write {}: {}", path == "-" ? "the output" : path, std::strerror(error));
}

int write_and_flush(const Descriptor& file, std::string_view text) {
  if (!file) return errno;
  if (const int error = write_all(file.get(), text); error != 0) return error;
  // NFS and Lustre report a full disk or quota only when a descriptor is closed.
  return close(dup(file.get())) == 0 ? 0 : errno;
}

// Where a path leads once its links are followed. The folder stays open, so that nobody can swap it for a link.
struct OutputPlace {
  Descriptor folder;
  std::string name;
  bool is_proc_link = false;  // as behind /dev/stdout; only the kernel can follow it

  Descriptor open(int flags, mode_t mode = 0666) const { return open_beside(name, flags, mode); }
  Descriptor open_beside(const std::string& other, int flags, mode_t mode) const {
    return Descriptor(openat(folder.get(), other.c_str(), flags | O_CLOEXEC | (is_proc_link ? 0 : O_NOFOLLOW), mode));
  }
  // The S_IFMT bits, or 0 if there is no such file.
  mode_t type() const {
    struct stat status{};
    return fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_mode & S_IFMT : 0;
  }
};

bool belongs_to_root(const Descriptor& file) {
  struct stat status{};
  struct stat proc{};
  // In a user namespace, the real root's files show another id, which /proc has too.
  return fstat(file.get(), &status) == 0 &&
         (status.st_uid == 0 || (stat("/proc", &proc) == 0 && status.st_uid == proc.st_uid));
}

// The text of the link at this place; empty for one of /proc.
std::string text_of_link(const OutputPlace& place, const std::string& path) {
  const Descriptor link = place.open(O_PATH);
  if (geteuid() == 0 && !(belongs_to_root(link) && belongs_to_root(place.folder)))
    throw Error("cannot write {}: another user controls the link '{}', so root does not follow it", path, place.name);
  if (struct statfs system{}; fstatfs(place.folder.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC) return "";
  std::string text(PATH_MAX, '\0');
  const ssize_t size = readlinkat(link.get(), "", text.data(), text.size());
  require_written(size < 0 ? errno : 0, path);
  return text.substr(0, static_cast<size_t>(size));
}

OutputPlace output_place_of(const std::string& path) {
  constexpr int k_most_links_followed = 40;
  OutputPlace place{Descriptor(open(".", O_PATH | O_CLOEXEC)), ""};
  int links = 0;
  for (std::string rest = path;;) {
    if (rest.starts_with('/')) place.folder = Descriptor(open("/", O_PATH | O_CLOEXEC));
    rest.erase(0, rest.find_first_not_of('/'));
    place.name = rest.empty() ? "." : cut(rest, "/").first;
    rest.erase(0, place.name.size());
    if (place.type() == S_IFLNK) {
      require_written(++links > k_most_links_followed ? ELOOP : 0, path);
      if (const std::string text = text_of_link(place, path); !text.empty()) {
        rest.insert(0, text);
        continue;
      }
      place.is_proc_link = true;
    }
    if (rest.empty()) return place;
    Descriptor next = place.open(O_PATH | O_DIRECTORY);
    require_written(next ? 0 : errno, path);
    place = {std::move(next), ""};
    rest.erase(0, rest.find_first_not_of('/'));
  }
}

int copy_permissions(const Descriptor& old, const Descriptor& draft) {
  struct stat status{};
  if (fstat(old.get(), &status) != 0) return errno;
  if (fchown(draft.get(), status.st_uid, status.st_gid) != 0) return errno == EDQUOT ? EDQUOT : EPERM;
  constexpr const char* k_acl = "system.posix_acl_access";
  std::string acl(XATTR_SIZE_MAX, '\0');
  if (const ssize_t size = fgetxattr(old.get(), k_acl, acl.data(), acl.size()); size < 0) {
    fremovexattr(draft.get(), k_acl);  // the folder's default
  } else if (fsetxattr(draft.get(), k_acl, acl.data(), static_cast<size_t>(size), 0) != 0) {
    return errno;
  }
  return fchmod(draft.get(), status.st_mode & 0777U) == 0 ? 0 : EPERM;
}

// `old` is closed if the file is new.
int write_beside_and_rename(const OutputPlace& place, const Descriptor& old, std::string_view text) {
  std::string name;
  Descriptor draft;
  for (int error = EEXIST; !draft; error = errno) {
    if (error != EEXIST) return error;
    name = fmt::format(".ibdoctor-{}-{}", getpid(), std::chrono::steady_clock::now().time_since_epoch().count());
    draft = place.open_beside(name, O_WRONLY | O_CREAT | O_EXCL, old ? 0600 : 0666);
  }
  int error = old ? copy_permissions(old, draft) : 0;
  if (error == 0) error = write_and_flush(draft, text);
  if (error == 0 && old && fsync(draft.get()) != 0) error = errno;
  if (error == 0 && renameat(place.folder.get(), name.c_str(), place.folder.get(), place.name.c_str()) != 0)
    error = errno;
  if (error != 0) unlinkat(place.folder.get(), name.c_str(), 0);
  return error;
}

// The part that makes the file longer is written first, so that a full disk shows before anything is overwritten.
int write_in_place(const Descriptor& file, std::string_view text) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) return errno;
  if (geteuid() == 0 && status.st_nlink > 1) return EMLINK;  // another user may have made this name
  const size_t overlap = std::min(text.size(), static_cast<size_t>(status.st_size));
  lseek(file.get(), status.st_size, SEEK_SET);
  if (const int error = write_and_flush(file, text.substr(overlap)); error != 0)
    return ftruncate(file.get(), status.st_size) == 0 ? error : errno;
  lseek(file.get(), 0, SEEK_SET);
  if (const int error = write_and_flush(file, text.substr(0, overlap)); error != 0) return error;
  return ftruncate(file.get(), std::ssize(text)) == 0 ? 0 : errno;
}

int write_at(const OutputPlace& place, std::string_view text) {
  const mode_t type = place.type();
  if (type == 0) return write_beside_and_rename(place, Descriptor(), text);
  if (type != S_IFREG) return write_and_flush(place.open(O_WRONLY | (place.is_proc_link ? O_TRUNC : 0)), text);
  const Descriptor old = place.open(O_WRONLY);
  if (!old) return errno;
  const int error = write_beside_and_rename(place, old, text);
  // The folder may be closed to us, or the file be another user's or a mount point.
  const bool cannot_be_replaced = error == EACCES || error == EPERM || error == EROFS || error == EBUSY;
  return cannot_be_replaced ? write_in_place(old, text) : error;
}

void make_folders(const std::string& path) {
  if (path.empty() || access(path.c_str(), F_OK) == 0) return;
  if (has(path, "/")) make_folders(parent_of(path));
  const OutputPlace place = output_place_of(path);
  require_written(mkdirat(place.folder.get(), place.name.c_str(), 0755) == 0 || errno == EEXIST ? 0 : errno, path);
}

// Some shared file systems have no locks, and anybody who may read the file can hold one for ever.
void try_to_lock(int descriptor) {
  constexpr int k_most_tries = 100;
  constexpr useconds_t k_pause = 20'000;
  for (int tries = 0; tries < k_most_tries && flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++tries)
    usleep(k_pause);
}

// A writer that held the lock before us may have replaced the file.
Descriptor open_locked(const OutputPlace& place, struct stat& status, const std::string& path) {
  for (;;) {
    Descriptor file = place.open(O_RDWR | O_CREAT | O_APPEND | O_NONBLOCK, 0644);
    require_written(file ? 0 : errno, path);
    try_to_lock(file.get());
    require_written(fstat(file.get(), &status) == 0 ? 0 : errno, path);
    if (status.st_nlink == 0) continue;
    require_written(!S_ISREG(status.st_mode) ? EINVAL : geteuid() == 0 && status.st_nlink > 1 ? EMLINK : 0, path);
    return file;
  }
}

}  // namespace

int read_all(int descriptor, std::string& text, size_t limit) {
  std::array<char, 16384> buffer;
  while (text.size() <= limit) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, buffer.data(), buffer.size()));
    if (count <= 0) return count == 0 ? 0 : errno;
    text.append(buffer.data(), static_cast<size_t>(count));
  }
  return EFBIG;
}

int write_all(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, text.data(), text.size()));
    if (count < 0) return errno;
    text.remove_prefix(static_cast<size_t>(count));
  }
  return 0;
}

std::string read_named_file(const std::string& path, size_t limit) {
  const Descriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  const int error = file ? read_all(file.get(), text, limit) : errno;
  if (error == EFBIG) throw Error("{} is larger than the limit of {}", path, in_bytes(limit));
  if (error != 0) throw Error("cannot read {}: {}", path, std::strerror(error));
  return text;
}

void write_named_file(const std::string& path, std::string_view text) {
  require_written(
      path == "-" ? write_and_flush(Descriptor(dup(STDOUT_FILENO)), text) : write_at(output_place_of(path), text),
      path);
}

void append_line(const std::string& path, std::string_view line, size_t limit) {
  const mode_t mask = umask(022);
  make_folders(parent_of(path));
  const OutputPlace place = output_place_of(path);
  struct stat status{};
  const Descriptor file = open_locked(place, status, path);
  umask(mask);
  char last = '\n';
  const bool is_cut = status.st_size > 0 && pread(file.get(), &last, 1, status.st_size - 1) == 1 && last != '\n';
  const std::string addition = (is_cut ? "\n" : "") + std::string(line);
  if (static_cast<size_t>(status.st_size) + addition.size() <= limit) {
    const int error = write_and_flush(file, addition);
    require_written(error == 0 || ftruncate(file.get(), status.st_size) == 0 ? error : errno, path);
    return;
  }
  std::string newest;
  lseek(file.get(), std::max<off_t>(0, status.st_size - static_cast<off_t>(limit / 4 * 3)), SEEK_SET);
  require_written(read_all(file.get(), newest, limit), path);
  require_written(write_beside_and_rename(place, file, std::string(cut(newest, "\n").second) + addition), path);
}

bool write_shared_file(const std::string& path, std::string_view text, size_t limit,
                       const std::function<bool(std::string_view)>& is_taken) {
  const OutputPlace place = output_place_of(path);
  if (const mode_t type = place.type(); type != 0 && type != S_IFREG) {
    require_written(write_at(place, text), path);
    return true;
  }
  const auto must_stay = [&] {
    std::string old;
    return read_all(place.open(O_RDONLY | O_NONBLOCK).get(), old, limit) == 0 && is_taken(old);
  };
  // The lock is a file, since flock does not reach other hosts on every file system. One that is still there after
  // ten seconds was left by a writer that died.
  const std::string lock = fmt::format(".{}.ibdoctor-lock", place.name);
  for (int tries = 100; tries > 0; --tries) {
    if (place.open_beside(lock, O_WRONLY | O_CREAT | O_EXCL, 0600) || errno != EEXIST) break;
    if (must_stay()) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const bool stays = must_stay();
  const int error = stays ? 0 : write_at(place, text);
  unlinkat(place.folder.get(), lock.c_str(), 0);
  require_written(error, path);
  return !stays;
}

}  // namespace ibdoctor::sys
