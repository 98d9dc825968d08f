#pragma once

#include <span>
#include <string_view>

namespace ibdoctor::logs {

struct EmbeddedFile {
  const char* name;
  std::string_view text;
};

// The files of logs/signatures/, which the build turns into source.
std::span<const EmbeddedFile> signature_files();

}  // namespace ibdoctor::logs
