#include "sys/file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "util/error.hpp"
#include "util/text.hpp"

namespace ibdoctor::sys {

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
  const bool standard = path == "-";
  const Descriptor file(standard ? dup(STDOUT_FILENO)
                                 : open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  int error = file ? write_all(file.get(), text) : errno;
  // NFS and Lustre report a full disk or quota only when a descriptor is closed.
  if (error == 0 && close(dup(file.get())) != 0) error = errno;
  if (error != 0) throw Error("cannot write {}: {}", standard ? "the output" : path, std::strerror(error));
}

}  // namespace ibdoctor::sys
