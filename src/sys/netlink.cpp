#include "sys/netlink.hpp"

#include <arpa/inet.h>
#include <linux/dcbnl.h>
#include <linux/if.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>

#include <array>
#include <cstring>
#include <functional>
#include <memory>

#include <fmt/format.h>
#include <rdma/rdma_netlink.h>

namespace ibdoctor::sys {
namespace {

using Reply = std::function<void(nlmsghdr*)>;
using RdmaAttributes = std::array<nlattr*, RDMA_NLDEV_ATTR_MAX>;

constexpr unsigned k_established = 1U << 1U;
constexpr std::uint8_t k_reliable_connection = 2;
constexpr std::uint8_t k_ready_to_send = 3;

// The start of the kernel's tcp_info. glibc's, which libnl's headers bring in, ends before the byte counts.
struct TcpCounts {
  std::array<std::uint8_t, 120> earlier_fields;
  std::uint64_t bytes_acked;
  std::uint64_t bytes_received;
  std::uint32_t segments_out;
  std::uint32_t segments_in;
};

bool ask(int protocol, int type, void* request, size_t size, Reply take, int flags = NLM_F_DUMP) {
  const std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket(nl_socket_alloc(), nl_socket_free);
  const auto pass_on = [](nl_msg* message, void* reply) {
    (*static_cast<Reply*>(reply))(nlmsg_hdr(message));
    return static_cast<int>(NL_OK);
  };
  return socket && nl_connect(socket.get(), protocol) == 0 &&
         nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, pass_on, &take) == 0 &&
         nl_send_simple(socket.get(), type, flags, request, size) >= 0 && nl_recvmsgs_default(socket.get()) >= 0;
}

TcpSocket socket_in(nlmsghdr* reply) {
  const auto& entry = *static_cast<const inet_diag_msg*>(nlmsg_data(reply));
  const auto text = [&](const void* address) {
    std::array<char, INET6_ADDRSTRLEN> buffer{};
    return std::string(inet_ntop(entry.idiag_family, address, buffer.data(), buffer.size()));
  };
  TcpCounts counts{};
  if (const nlattr* info = nlmsg_find_attr(reply, sizeof(entry), INET_DIAG_INFO))
    nla_memcpy(&counts, info, sizeof(counts));
  return {entry.idiag_inode,
          text(entry.id.idiag_src),
          text(entry.id.idiag_dst),
          ntohs(entry.id.idiag_sport),
          ntohs(entry.id.idiag_dport),
          entry.idiag_uid,
          counts.bytes_acked + counts.bytes_received,
          std::uint64_t{counts.segments_out} + counts.segments_in};
}

RdmaAttributes attributes_in(nlattr* first, int size) {
  RdmaAttributes attributes{};
  nla_parse(attributes.data(), RDMA_NLDEV_ATTR_MAX - 1, first, size, nullptr);
  return attributes;
}

void add_queue_pairs(nlmsghdr* reply, std::vector<QueuePair>& pairs) {
  const RdmaAttributes device = attributes_in(nlmsg_attrdata(reply, 0), nlmsg_attrlen(reply, 0));
  if (device[RDMA_NLDEV_ATTR_RES_QP] == nullptr || device[RDMA_NLDEV_ATTR_DEV_NAME] == nullptr) return;
  int left = nla_len(device[RDMA_NLDEV_ATTR_RES_QP]);
  for (auto* entry = static_cast<nlattr*>(nla_data(device[RDMA_NLDEV_ATTR_RES_QP])); nla_ok(entry, left) != 0;
       entry = nla_next(entry, &left)) {
    const RdmaAttributes pair = attributes_in(static_cast<nlattr*>(nla_data(entry)), nla_len(entry));
    const auto number = [&](size_t attribute) {
      return pair.at(attribute) != nullptr ? nla_get_u32(pair.at(attribute)) : 0;
    };
    const auto byte = [&](size_t attribute) {
      return pair.at(attribute) != nullptr ? nla_get_u8(pair.at(attribute)) : 0;
    };
    pairs.push_back(
        {static_cast<int>(number(RDMA_NLDEV_ATTR_RES_PID)),
         fmt::format("{}:{}", nla_get_string(device[RDMA_NLDEV_ATTR_DEV_NAME]), number(RDMA_NLDEV_ATTR_PORT_INDEX)),
         number(RDMA_NLDEV_ATTR_RES_LQPN), byte(RDMA_NLDEV_ATTR_RES_TYPE) == k_reliable_connection,
         byte(RDMA_NLDEV_ATTR_RES_STATE) == k_ready_to_send, number(RDMA_NLDEV_ATTR_RES_SQ_PSN),
         number(RDMA_NLDEV_ATTR_RES_RQ_PSN)});
  }
}

}  // namespace

std::optional<Bridging> bridging_in(nlmsghdr* reply) {
  const nlattr* settings = nlmsg_find_attr(reply, sizeof(dcbmsg), DCB_ATTR_IEEE);
  if (settings == nullptr) return std::nullopt;
  const auto part = [&](int type) {
    return nla_find(static_cast<nlattr*>(nla_data(settings)), nla_len(settings), type);
  };
  Bridging bridging;
  if (ieee_pfc control{}; nla_memcpy(&control, part(DCB_ATTR_IEEE_PFC), sizeof(control)) > 0) {
    bridging.paused_priorities.emplace();
    for (int priority = 0; priority < IEEE_8021QAZ_MAX_TCS; ++priority) {
      if ((control.pfc_en >> priority & 1) != 0) bridging.paused_priorities->push_back(priority);
    }
  }
  const nlattr* table = part(DCB_ATTR_IEEE_APP_TABLE);
  int left = table != nullptr ? nla_len(table) : 0;
  for (auto* entry = left > 0 ? static_cast<nlattr*>(nla_data(table)) : nullptr; nla_ok(entry, left) != 0;
       entry = nla_next(entry, &left)) {
    dcb_app rule{};
    nla_memcpy(&rule, entry, sizeof(rule));
    if (rule.selector == IEEE_8021QAZ_APP_SEL_DSCP) bridging.priority_by_dscp.emplace(rule.protocol, rule.priority);
  }
  return bridging;
}

std::optional<Bridging> bridging_of(const std::string& interface) {
  struct {
    dcbmsg header;
    nlattr attribute;
    std::array<char, IFNAMSIZ> name;
  } request{{.dcb_family = AF_UNSPEC, .cmd = DCB_CMD_IEEE_GET, .dcb_pad = 0},
            {sizeof(nlattr) + IFNAMSIZ, DCB_ATTR_IFNAME},
            {}};
  interface.copy(request.name.data(), IFNAMSIZ - 1);
  std::optional<Bridging> bridging;
  ask(NETLINK_ROUTE, RTM_GETDCB, &request, sizeof(request), [&](nlmsghdr* reply) { bridging = bridging_in(reply); }, 0);
  return bridging;
}

std::optional<std::vector<TcpSocket>> tcp_sockets() {
  std::vector<TcpSocket> sockets;
  const auto list = [&](std::uint8_t family) {
    inet_diag_req_v2 request{family, IPPROTO_TCP, 1U << (INET_DIAG_INFO - 1U), 0, k_established, {}};
    return ask(NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, &request, sizeof(request),
               [&](nlmsghdr* reply) { sockets.push_back(socket_in(reply)); });
  };
  list(AF_INET6);  // which a kernel may lack
  return list(AF_INET) ? std::optional(sockets) : std::nullopt;
}

std::optional<std::vector<QueuePair>> queue_pairs() {
  std::vector<std::uint32_t> devices;
  bool answered =
      ask(NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), nullptr, 0, [&](nlmsghdr* reply) {
        if (const nlattr* index = nlmsg_find_attr(reply, 0, RDMA_NLDEV_ATTR_DEV_INDEX))
          devices.push_back(nla_get_u32(index));
      });
  std::vector<QueuePair> pairs;
  for (const std::uint32_t index : devices) {
    struct {
      nlattr header;
      std::uint32_t value;
    } request{{sizeof(request), RDMA_NLDEV_ATTR_DEV_INDEX}, index};
    answered = ask(NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_QP_GET), &request, sizeof(request),
                   [&](nlmsghdr* reply) { add_queue_pairs(reply, pairs); }) &&
               answered;
  }
  return answered ? std::optional(pairs) : std::nullopt;
}

}  // namespace ibdoctor::sys
