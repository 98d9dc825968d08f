#include "judge/ping.hpp"

#include <gtest/gtest.h>

#include "ports/pairing.hpp"

// What the lab cannot show: InfiniBand.
namespace ibdoctor {
namespace {

Node infiniband_node(const std::string& host, std::map<int, int> pkeys, const std::string& prefix = "fe80::") {
  const Port port{.state = PortState::active,
                  .link = Link::infiniband,
                  .gids = std::vector{Gid{0, prefix + "1"}},
                  .pkeys = std::move(pkeys)};
  return {.host = {.name = host, .adapters = std::vector{Adapter{.name = "mlx5_0", .ports = {port}}}}};
}

Finding cause_of(const Node& far, Stage stage, int error) {
  Ping ping{.nodes = {infiniband_node("n1", {{0, 0x7fff}, {1, 0x8001}}), far}};
  ping.trials = {{ports::pair_ports(ping.nodes, {}).at(0), Scheme::oob, Failure{Side::near, stage, "step", error}}};
  return judge::judge_ping(ping, {}).findings.at(0);
}

}  // namespace

TEST(Ping, TakesAPartitionWithAFullMember) {
  const BySide<Node> nodes{infiniband_node("n1", {{0, 0x7fff}, {1, 0x8001}}),
                           infiniband_node("n2", {{0, 0x7fff}, {2, 0x0001}})};
  const PortPair pair = ports::pair_ports(nodes, {}).at(0);
  EXPECT_EQ(std::pair(pair.near.pkey, pair.far.pkey), std::pair(1, 2));
}

TEST(Ping, LooksForGidsThatMatch) {
  const auto roce_node = [](const std::vector<Gid>& gids) {
    const Port port{.state = PortState::active, .link = Link::ethernet, .gids = gids};
    return Node{.host = {.adapters = std::vector{Adapter{.name = "mlx5_0", .ports = {port}}}}};
  };
  const Node near = roce_node({{0, "fe80::1", 2}, {1, "::ffff:192.0.2.1", 2}, {2, "2001:db8::1", 2}});
  const auto gids_with = [&](const std::vector<Gid>& far) {
    const PortPair pair = ports::pair_ports({near, roce_node(far)}, {}).at(0);
    return std::pair(pair.near.gid, pair.far.gid);
  };
  EXPECT_EQ(gids_with({{0, "fe80::2", 2}, {3, "::ffff:192.0.2.2", 2}}), std::pair(1, 3));
  EXPECT_EQ(gids_with({{0, "fe80::2", 2}, {1, "2001:db8::2", 2}}), std::pair(2, 1));
}

TEST(Ping, TellsTheCausesOfSilenceApart) {
  const auto cause = [](const Node& far) { return cause_of(far, Stage::small_message, ETIMEDOUT).id; };
  EXPECT_EQ(cause(infiniband_node("n2", {{0, 0x7fff}})), "pkey-mismatch");
  EXPECT_EQ(cause(infiniband_node("n2", {{0, 0xffff}}, "fec0::")), "wrong-device-selected");
  EXPECT_EQ(cause(infiniband_node("n2", {{0, 0xffff}})), "peer-unreachable");
}

TEST(Ping, DoesNotBlameTheCablesIfAnotherSchemeWorks) {
  Ping ping{.nodes = {infiniband_node("n1", {{0, 0xffff}}), infiniband_node("n2", {{0, 0xffff}})}};
  const PortPair ports = ports::pair_ports(ping.nodes, {}).at(0);
  ping.trials = {{ports, Scheme::oob}, {ports, Scheme::rdmacm, Failure{Side::near, Stage::connect, "step", ETIMEDOUT}}};
  const Finding finding = judge::judge_ping(ping, {}).findings.at(0);
  EXPECT_TRUE(finding.severity == Severity::warning && finding.summary.ends_with("but not with rdmacm"));
}

TEST(Ping, InfiniBandWithoutIpIsOnlyANote) {
  const Finding finding = cause_of(infiniband_node("n2", {{0, 0xffff}}), Stage::address, EADDRNOTAVAIL);
  EXPECT_EQ(std::pair(finding.id, finding.severity), std::pair(std::string("rdmacm-no-ip"), Severity::note));
}

}  // namespace ibdoctor
