#include "sys/stream.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include <zlib.h>

#include "util/error.hpp"
#include "util/text.hpp"

namespace ibdoctor::sys {

void read_stream(const std::string& path, const std::function<void(std::string_view)>& take) {
  constexpr unsigned k_piece_size = 1U << 20U;
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(descriptor, "rb"), gzclose);
  if (!file) throw Error("cannot read {}: {}", path, std::strerror(errno));
  std::string buffer(k_piece_size, '\0');
  for (int count = 0; (count = gzread(file.get(), buffer.data(), k_piece_size)) > 0;)
    take({buffer.data(), static_cast<size_t>(count)});
  int status = Z_OK;
  const char* message = gzerror(file.get(), &status);  // "<fd:3>: Is a directory"
  if (status != Z_OK) throw Error("cannot read {}: {}", path, cut(message, ": ").second);
}

}  // namespace ibdoctor::sys
