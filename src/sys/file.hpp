#pragma once

#include <unistd.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace ibdoctor::sys {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : m_number(number) {}
  Descriptor(Descriptor&& other) noexcept : m_number(std::exchange(other.m_number, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(m_number, other.m_number);
    return *this;
  }
  ~Descriptor() {
    if (m_number >= 0) close(m_number);
  }

  int get() const { return m_number; }
  explicit operator bool() const { return m_number >= 0; }

 private:
  int m_number;
};

// These two return 0 or an errno; EFBIG if there is more than `limit` to read.
int read_all(int descriptor, std::string& text, size_t limit);
int write_all(int descriptor, std::string_view text);

// For files that the user names, where "-" is the standard stream. They throw an Error that names the cause.
std::string read_named_file(const std::string& path, size_t limit);
// A failure leaves the previous file as it was. Root follows no link that another user controls.
void write_named_file(const std::string& path, std::string_view text);

// Adds a line to a file that everyone may read, and makes the file's folders. A failure or a kill leaves the earlier
// lines whole. A file that would exceed `limit` first loses its oldest lines, down to three quarters of that.
void append_line(const std::string& path, std::string_view line, size_t limit);

// For a file that several hosts may write at once. If `is_taken` says that its present text must stay, nothing is
// written and the result is false. A text of over `limit` bytes is not shown to `is_taken`.
bool write_shared_file(const std::string& path, std::string_view text, size_t limit,
                       const std::function<bool(std::string_view)>& is_taken);

}  // namespace ibdoctor::sys
