#include "rules/advice.hpp"

namespace ibdoctor::rules::peer_unreachable {
namespace {

constexpr std::string_view k_page = R"(
A connection was set up, or tried, and the other side never answered: "retry exceeded", completion status 12, or a
timeout in address or route resolution. The message comes from the sender, and the fault may be at either end or between.

- If the peer's rank had already died, this is only the echo: look for an earlier error, or an out-of-memory kill, there.
- If the same node is in every report, suspect its cable, card or switch port.
- On RoCE, the two ports may be on different IP subnets or VLANs, a firewall may drop UDP port 4791, or the switches
  may drop packets under load because flow control is not set up alike everywhere.
)";

std::optional<Finding> suspect(const Case& /*at*/, const Symptom& symptom) {
  const std::string peer = symptom.detail("peer");
  return suspicion(
      fmt::format("packets from {} got no answer from {}", device_in(symptom), peer.empty() ? "another node" : peer),
      "the connection breaks, and the job aborts or hangs",
      {ByHand{"see whether the other node's rank died first; if so, its error is the cause"},
       ByHand{"look for a port that is down or counts errors, on both nodes", "ibdoctor check --interval 10"},
       ByHand{"on RoCE, see that the two ports' addresses reach each other, that UDP port 4791 is open, and "
              "that the switches have flow control"}},
      fmt::format("ibdoctor ping {}, on the node that printed it", peer.empty() ? "THE-OTHER-NODE" : shell_word(peer)));
}

}  // namespace

extern const Rule k_rule{
    "peer-unreachable", Scope::fabric, "Packets do not reach another node", k_page, nullptr, suspect};

}  // namespace ibdoctor::rules::peer_unreachable
