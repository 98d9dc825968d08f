#pragma once

#include <array>

#include "model/node.hpp"

namespace ibdoctor {

enum class Side { near, far };
constexpr auto names_of(Side) {
  return "near far";
}

template <typename Value>
struct BySide {
  Value near{};
  Value far{};

  Value& operator[](Side side) { return side == Side::near ? near : far; }
  const Value& operator[](Side side) const { return side == Side::near ? near : far; }
};

inline constexpr std::array k_sides{Side::near, Side::far};

inline Side other_than(Side side) {
  return side == Side::near ? Side::far : Side::near;
}

// A way to bring up a reliable connection.
enum class Scheme { oob, udcm, rdmacm };
constexpr auto names_of(Scheme) {
  return "oob udcm rdmacm";
}

// One end of a link that is to be tried.
struct LinkEnd {
  std::string device{};
  int port = 1;
  int gid = 0;
  int pkey = 0;           // its index
  std::string address{};  // for rdmacm; empty if the port has none

  std::string name() const { return device + ":" + std::to_string(port); }
};

using PortPair = BySide<LinkEnd>;

enum class Stage { address, gid, set_up, connect, small_message, full_message, measure };
constexpr auto names_of(Stage) {
  return "address gid set-up connect small-message full-message measure";
}

struct Failure {
  Side side{};
  Stage stage{};
  std::string step{};    // the call, or what was waited for
  int error = 0;         // errno: ETIMEDOUT if nothing came back, EBADMSG if the data was wrong
  std::string status{};  // of a completion, or rdma_cm's event

  std::string text() const;
};

struct Trial {
  PortPair ports{};
  Scheme scheme{};
  std::optional<Failure> failure{};
  int mtu = 0;
  std::string remark{};  // where a stack would not use a scheme that works
};

// Half the round trip, in microseconds.
struct Latency {
  size_t bytes = 0;
  double least = 0;
  double median = 0;
  double p99 = 0;

  double gbps() const { return static_cast<double>(bytes) * 8 / median / 1000; }
};

struct Speed {
  std::string over{};  // "mlx5_0:1 - mlx5_0:1", or "TCP"
  Latency latency{};
  double gbps = 0;
  std::optional<double> link_gbps{};
  std::vector<Latency> sweep{};
  BySide<std::string> ports{};  // empty for TCP
};

// All that a ping found out.
struct Ping {
  BySide<Node> nodes{};
  std::vector<Trial> trials{};
  std::vector<Speed> speeds{};
  std::string lost{};  // why the far end could not be started or went away; empty if it stayed
  bool far_end_absent = false;
};

}  // namespace ibdoctor
