// Preloaded before ibsim's library, it sees each datagram that a program writes to its umad device.
// SPY_LOG names a file that gets a line for each: class, method, attribute, and the directed ones then under way.
// SPY_DELAY_US holds each answer back until that long after its question, as a real fabric would.
#include <dlfcn.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

// ibsim's library numbers its stand-ins for umad devices from here.
constexpr int k_first_umad = 1024;
constexpr size_t k_datagram_size = 256;
constexpr int k_directed_class = 0x81;

struct Spy {
  std::FILE* log = std::getenv("SPY_LOG") != nullptr ? std::fopen(std::getenv("SPY_LOG"), "w") : nullptr;
  std::chrono::microseconds delay{
      std::getenv("SPY_DELAY_US") != nullptr ? std::strtol(std::getenv("SPY_DELAY_US"), nullptr, 10) : 0};
  std::map<std::uint32_t, Clock::time_point> asked;
  int directed = 0;
};

Spy& spy() {
  static Spy only;
  return only;
}

// It follows the header of 56 or 64 bytes.
const std::uint8_t* datagram_in(const void* buffer, size_t size) {
  return static_cast<const std::uint8_t*>(buffer) + size - k_datagram_size;
}

std::uint32_t id_of(const std::uint8_t* datagram) {
  std::uint32_t id = 0;
  std::memcpy(&id, datagram + 12, sizeof id);
  return id;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int descriptor, const void* buffer, size_t size) {
  static const auto k_next = reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"));
  if (descriptor >= k_first_umad && size > k_datagram_size) {
    const std::uint8_t* datagram = datagram_in(buffer, size);
    spy().asked[id_of(datagram)] = Clock::now();
    spy().directed += datagram[1] == k_directed_class ? 1 : 0;
    if (spy().log != nullptr)
      std::fprintf(spy().log, "%d %d %d %d\n", datagram[1], datagram[3], datagram[16] << 8 | datagram[17],
                   spy().directed);
  }
  return k_next(descriptor, buffer, size);
}

extern "C" ssize_t read(int descriptor, void* buffer, size_t size) {
  static const auto k_next = reinterpret_cast<decltype(&read)>(dlsym(RTLD_NEXT, "read"));
  const ssize_t count = k_next(descriptor, buffer, size);
  if (descriptor >= k_first_umad && count > ssize_t{k_datagram_size}) {
    const std::uint8_t* datagram = datagram_in(buffer, static_cast<size_t>(count));
    spy().directed -= datagram[1] == k_directed_class ? 1 : 0;
    if (const auto question = spy().asked.extract(id_of(datagram)))
      std::this_thread::sleep_until(question.mapped() + spy().delay);
  }
  return count;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
