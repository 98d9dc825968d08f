#include "verbs/ping/measure.hpp"

#include <random>

namespace ibdoctor::verbs {
namespace {

using std::chrono::milliseconds;

constexpr size_t k_small_size = 2;
constexpr size_t k_most_round_trips = 20'000;
constexpr size_t k_least_round_trips = 3;
constexpr milliseconds k_latency_time{500};
constexpr milliseconds k_bandwidth_time{700};
constexpr milliseconds k_short_time{150};

// A message's first byte says whether more follow.
constexpr char k_more = 1;
constexpr char k_last = 0;

// The same at both ends, and different for each size.
void fill_with_pattern(std::span<char> bytes) {
  std::minstd_rand numbers(static_cast<unsigned>(bytes.size()));
  std::ranges::generate(bytes, [&] { return static_cast<char>(numbers() >> 8U); });
}

void require_equal(std::span<const char> sent, std::span<const char> arrived) {
  if (!std::ranges::equal(sent, arrived)) fail("comparing the data", EBADMSG, "it arrived changed");
}

double microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

// `round_trip` is told whether it is the last.
template <typename RoundTrip>
Latency time_round_trips(size_t bytes, milliseconds time, RoundTrip round_trip) {
  std::vector<Clock::time_point> stamps(k_most_round_trips + 1);
  round_trip(false);
  stamps[0] = Clock::now();
  size_t count = 0;
  for (bool last = false; !last; stamps[++count] = Clock::now()) {
    last = count + 1 == k_most_round_trips || (count + 1 >= k_least_round_trips && stamps[count] - stamps[0] > time);
    round_trip(last);
  }
  std::vector<double> halves(count);
  for (size_t i = 0; i < count; ++i) halves[i] = microseconds(stamps[i + 1] - stamps[i]) / 2;
  std::ranges::sort(halves);
  return {bytes, halves.front(), halves[count / 2], halves[count * 99 / 100]};
}

void echo(Queues& queues) {
  for (bool last = false; !last;) {
    const size_t size = queues.await_message();
    last = size == 0 || queues.inbox()[0] == k_last;
    queues.post(IBV_WR_SEND, queues.inbox().first(size), last);
    queues.expect_message();
  }
  queues.drain();
}

// Without a time, there is one round trip.
Latency ping_pong(Partner& partner, Stage stage, Queues& queues, size_t bytes, std::optional<milliseconds> time) {
  Latency latency;
  partner.together(stage, [&] {
    if (!partner.leads()) {
      echo(queues);
      return "";
    }
    const std::span<char> message = queues.outbox().first(bytes);
    fill_with_pattern(message);
    size_t echoed = 0;
    const auto round_trip = [&](bool last) {
      message[0] = last ? k_last : k_more;
      queues.post(IBV_WR_SEND, message, last);
      if (echoed != 0) queues.expect_message();
      echoed = queues.await_message();
    };
    time ? void(latency = time_round_trips(bytes, *time, round_trip)) : round_trip(true);
    queues.expect_message();
    queues.drain();
    require_equal(message, queues.inbox().first(echoed));
    return "";
  });
  return latency;
}

double gbps_of(size_t blocks, Clock::duration time) {
  return static_cast<double>(blocks * k_write_size * 8) / microseconds(time) / 1000;
}

// `send_block` is told whether it is the last, and then waits until all have arrived.
template <typename SendBlock>
double time_stream(milliseconds time, SendBlock send_block) {
  constexpr size_t k_blocks_between_looks = 8;
  const Deadline start = Clock::now();
  size_t blocks = 1;
  for (; blocks % k_blocks_between_looks != 0 || Clock::now() - start < time; ++blocks) send_block(false);
  send_block(true);
  return gbps_of(blocks, Clock::now() - start);
}

// A slow link takes so long over a full send queue that it would seem dead, so it is measured with growing bursts.
template <typename SendBlock>
double time_writes(SendBlock send_block) {
  constexpr milliseconds k_slow_burst{500};
  for (size_t blocks = 1; blocks < Queues::k_send_depth; blocks *= 4) {
    const Deadline start = Clock::now();
    for (size_t sent = 1; sent <= blocks; ++sent) send_block(sent == blocks);
    if (const auto time = Clock::now() - start; time > k_slow_burst) return gbps_of(blocks, time);
  }
  return time_stream(k_bandwidth_time, send_block);
}

double write_bandwidth(Partner& partner, Queues& queues) {
  const std::span<char> block = queues.outbox().first(k_write_size);
  const auto target =
      numbers_in(partner.together(Stage::measure,
                                  [&] {
                                    fill_with_pattern(block);
                                    return fmt::format("{} {}", reinterpret_cast<std::uintptr_t>(queues.inbox().data()),
                                                       queues.remote_key());
                                  }),
                 2);
  queues.destination().wr.rdma = {target[0], static_cast<std::uint32_t>(target[1])};
  double gbps = 0;
  const auto write = [&](bool last) {
    queues.post(IBV_WR_RDMA_WRITE, block, last);
    if (last) queues.drain();
  };
  partner.together(Stage::measure, [&] {
    if (partner.leads()) gbps = time_writes(write);
    return "";
  });
  // Only a message that comes after them makes sure that the writes can be seen. It carries the block's first byte.
  partner.together(Stage::measure, [&] {
    if (partner.leads()) {
      queues.post(IBV_WR_SEND, block.first(1), true);
      queues.drain();
    } else {
      queues.await_message();
      queues.expect_message();
      require_equal(block, queues.inbox().first(k_write_size));
    }
    return "";
  });
  return gbps;
}

}  // namespace

void verify(Partner& partner, Connection& connection) {
  constexpr size_t k_probe_size = 16;
  ping_pong(partner, Stage::small_message, *connection.queues, k_probe_size, std::nullopt);
  ping_pong(partner, Stage::full_message, *connection.queues, static_cast<size_t>(connection.mtu), std::nullopt);
}

Speed measure_rdma(Partner& partner, Queues& queues, bool sweep) {
  Speed speed{.latency = ping_pong(partner, Stage::measure, queues, k_small_size, k_latency_time),
              .gbps = write_bandwidth(partner, queues)};
  for (size_t bytes = 1; sweep && bytes <= k_largest_sweep; bytes *= 2)
    speed.sweep.push_back(ping_pong(partner, Stage::measure, queues, bytes, k_short_time));
  return speed;
}

// Over the connection that the notes take, between two of them.
Speed measure_tcp(Partner& partner) {
  const sys::Socket& socket = partner.socket();
  std::string block(k_write_size, k_more);
  const auto send = [&](size_t bytes) { socket.send({block.data(), bytes}, partner.deadline()); };
  const auto receive = [&](size_t bytes) { socket.receive({block.data(), bytes}, partner.deadline()); };
  Speed speed{.over = "TCP"};
  if (!partner.leads()) {
    const Deadline end = partner.deadline();
    for (const size_t bytes : {k_small_size, k_write_size}) {
      for (bool last = false; !last;) {
        receive(bytes);
        last = block[0] == k_last || Clock::now() > end;
        if (last || bytes == k_small_size) send(k_small_size);
      }
    }
    return speed;
  }
  const auto transfer = [&](size_t bytes, bool last) {
    block[0] = last ? k_last : k_more;
    send(bytes);
    if (last || bytes == k_small_size) receive(k_small_size);
  };
  speed.latency = time_round_trips(k_small_size, k_short_time, [&](bool last) { transfer(k_small_size, last); });
  speed.gbps = time_stream(k_short_time, [&](bool last) { transfer(k_write_size, last); });
  return speed;
}

}  // namespace ibdoctor::verbs
