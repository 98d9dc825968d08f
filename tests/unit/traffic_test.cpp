#include "assess/traffic.hpp"

#include <gtest/gtest.h>

// The cases that Soft-RoCE cannot show: DEVX, and IPoIB.
namespace ibdoctor::assess {
namespace {

std::vector<Carrier> carriers(const std::vector<Activity>& processes, std::uint64_t port_packets) {
  const Host host{.adapters = std::vector{
                      Adapter{.name = "mlx5_0", .ports = {{.link = Link::infiniband, .interfaces = Strings{"ib0"}}}}}};
  return map_to(flows_in(host, {1, processes, {{"mlx5_0:1", {.rises = {{"port_xmit_packets", port_packets}}}}}}),
                &Flow::carrier);
}

const Activity k_unlisted{.open_ports = {"mlx5_0:1"}, .tcp_bytes = Counters{}};

}  // namespace

TEST(Traffic, ThePortSpeaksForQueuePairsThatAreNotListed) {
  EXPECT_EQ(carriers({k_unlisted}, 9000), std::vector{Carrier::rdma});
  EXPECT_EQ(carriers({k_unlisted}, 0), std::vector{Carrier::idle});
}

TEST(Traffic, AnIdleJobDoesNotBorrowItsNeighboursTraffic) {
  EXPECT_EQ(carriers({k_unlisted, {.rdma_packets = {{"mlx5_0:1", 9000}}}}, 9000),
            (std::vector{Carrier::idle, Carrier::rdma}));
  EXPECT_EQ(carriers({k_unlisted, {.tcp_bytes = Counters{{"ib0", 9000}}}}, 9000),
            (std::vector{Carrier::idle, Carrier::tcp}));
}

TEST(Traffic, IpoibIsTcpAlthoughThePortIsBusy) {
  EXPECT_EQ(carriers({{.open_ports = {"mlx5_0:1"}, .tcp_bytes = Counters{{"ib0", 50000}}}}, 9000),
            std::vector{Carrier::tcp});
}

}  // namespace ibdoctor::assess
