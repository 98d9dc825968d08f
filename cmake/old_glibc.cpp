// Debian's static libraries were compiled for glibc 2.36, and use these two symbols that 2.17 lacks.
#include <sys/stat.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
char __libc_single_threaded = 0;

int fstat_for_new_libraries(int descriptor, struct stat* status) noexcept asm("fstat");
int fstat_for_new_libraries(int descriptor, struct stat* status) noexcept {
  return __fxstat(_STAT_VER, descriptor, status);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
