#include "assess/usage.hpp"

#include <gtest/gtest.h>

// The cases that Soft-RoCE cannot show: queue pairs that the kernel does not list, beside a file system.
namespace ibdoctor::assess {
namespace {

JobUsage usage_of(PortUse port, std::uint64_t tcp_segments, const std::string& peer = "192.0.2.2") {
  port.name = "mlx5_0:1";
  port.is_rail = port.is_counted = true;
  const NodeUse near{.host = "n1",
                     .ports = {port, {.name = "mlx5_1:1", .is_rail = true, .is_counted = true}},
                     .peers = {{peer, {"eth0", 1000 * tcp_segments, tcp_segments, true}}},
                     .has_ranks = true,
                     .spans_nodes = true};
  return {{near, {.host = "n2", .addresses = {"192.0.2.2"}}}, true};
}

}  // namespace

TEST(Usage, APortThatOnlyTheJobHasUsedSpeaksForIt) {
  const JobUsage usage = usage_of({.is_open = true, .packets = 90000}, 500);
  EXPECT_EQ(std::pair(usage.carrier, usage.confidence), std::pair(Carrier::rdma, Confidence::certain));
  EXPECT_EQ(usage.names_of(Carrier::idle), Strings{"mlx5_1:1"});
}

TEST(Usage, AFileSystemsTrafficIsNotTheJobs) {
  EXPECT_EQ(usage_of({.is_shared = true, .packets = 90000}, 0).carrier, Carrier::idle);
  EXPECT_EQ(usage_of({.is_open = true, .is_shared = true, .packets = 90000}, 500).carrier, Carrier::tcp);
  const JobUsage unclear = usage_of({.is_open = true, .is_shared = true, .packets = 90000}, 0);
  EXPECT_EQ(unclear.confidence, Confidence::likely);
  EXPECT_TRUE(unclear.usages.front().is_shared);
}

TEST(Usage, OnlyTcpToTheJobsOwnNodesCounts) {
  EXPECT_EQ(usage_of({}, 500).carrier, Carrier::tcp);
  EXPECT_EQ(usage_of({}, 500, "198.51.100.9").carrier, Carrier::idle);
}

}  // namespace ibdoctor::assess
