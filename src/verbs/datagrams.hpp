#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Management datagrams, through libibumad. Nothing here can send a method other than Get.
namespace ibdoctor::verbs {

// The ports by which a directed packet leaves each node on its way.
using Route = std::vector<std::uint8_t>;

struct Query {
  std::uint16_t attribute = 0;
  int port = 0;                  // that it asks about
  std::optional<Route> route{};  // for a subnet management packet
  int lid = 0;                   // or else, for a performance query
};

struct Reply {
  enum class Outcome { answered, refused, lost };

  size_t ticket = 0;
  Outcome outcome{};
  std::array<std::uint8_t, 192> data{};

  // A big-endian field.
  std::uint64_t field(size_t offset, size_t size) const;
  unsigned byte(size_t offset) const { return data.at(offset); }
};

struct Umad;

class DatagramPort {
 public:
  // With no adapter, the library picks the first active port. Throws an Error that names the cause.
  DatagramPort(const std::string& adapter, int number);
  DatagramPort(const DatagramPort&) = delete;
  ~DatagramPort();

  // Whether one more query of that kind may be under way.
  bool has_room(bool is_directed) const;
  bool is_idle() const { return m_waiting.empty(); }
  // The kernel does not repeat it, so that the caller sees each loss. A later `attempt` waits longer.
  void ask(const Query& query, size_t ticket, int attempt);
  // Waits for the outcome of any query that is under way.
  Reply await();

 private:
  struct Waiting {
    size_t ticket;
    bool is_directed;
  };

  std::unique_ptr<Umad> m_library;
  int m_port = -1;
  int m_subnet_agent = -1;
  int m_performance_agent = -1;
  std::vector<std::uint8_t> m_buffer;
  std::uint32_t m_last_id = 0;
  std::map<std::uint32_t, Waiting> m_waiting;
};

}  // namespace ibdoctor::verbs
