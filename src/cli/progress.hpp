#pragma once

#include <unistd.h>

#include "sys/file.hpp"
#include "util/text.hpp"

namespace ibdoctor::cli {

// One line on a terminal's standard error, which is rewritten and finally erased.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  ~Progress() {
    if (m_shown) sys::write_all(STDERR_FILENO, "\r\x1b[K");
  }

  void show(std::string_view text) {
    m_shown = isatty(STDERR_FILENO) != 0;
    if (m_shown) sys::write_all(STDERR_FILENO, "\r\x1b[K" + printable(text));
  }

 private:
  bool m_shown = false;
};

}  // namespace ibdoctor::cli
