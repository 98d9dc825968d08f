#include "model/counters.hpp"

#include <array>
#include <unordered_map>

#include <fmt/format.h>

#include "util/lists.hpp"
#include "util/time.hpp"

namespace ibdoctor {
namespace {

struct CounterRow {
  CounterKind kind;
  std::string_view names;
};

constexpr std::uint64_t k_4_bits = 0xf;
constexpr std::uint64_t k_8_bits = 0xff;
constexpr std::uint64_t k_16_bits = 0xffff;
constexpr std::uint64_t k_32_bits = 0xffff'ffff;

constexpr auto k_counter_rows = std::to_array<CounterRow>({
    // InfiniBand's own, in counters/. Those for traffic stop at 32 bits only on old cards.
    {{Sign::bytes_sent, k_32_bits, 4}, "port_xmit_data"},
    {{Sign::bytes_received, k_32_bits, 4}, "port_rcv_data"},
    {{Sign::packets_sent, k_32_bits}, "port_xmit_packets"},
    {{Sign::packets_received, k_32_bits}, "port_rcv_packets"},
    {{Sign::damage, k_16_bits}, "symbol_error port_rcv_errors"},
    {{Sign::retraining, k_8_bits}, "link_error_recovery"},
    {{Sign::retraining, k_4_bits}, "local_link_integrity_errors excessive_buffer_overrun_errors"},
    {{Sign::link_drop, k_8_bits}, "link_downed"},
    {{Sign::loss, k_16_bits}, "port_rcv_remote_physical_errors"},
    {{Sign::wait, k_32_bits}, "port_xmit_wait"},
    {{Sign::discard, k_16_bits}, "port_xmit_discards"},
    {{Sign::carrier_change}, k_carrier_changes},
    // mlx5, whose names bnxt_re has taken over in newer kernels.
    {{Sign::loss}, "out_of_sequence packet_seq_err implied_nak_seq_err rx_icrc_encapsulated"},
    {{Sign::resend}, "local_ack_timeout_err"},
    {{Sign::duplicate}, "duplicate_request"},
    {{Sign::give_up}, "req_cqe_error req_transport_retries_exceeded"},
    {{Sign::slowdown}, "rp_cnp_handled np_ecn_marked_roce_packets"},
    {{Sign::misuse},
     "out_of_buffer rnr_nak_retry_err resp_local_length_error req_remote_invalid_request req_remote_access_errors "
     "resp_remote_access_errors"},
    // mlx4
    {{Sign::loss}, "rq_num_oos sq_num_oos"},
    {{Sign::resend}, "sq_num_to"},
    {{Sign::duplicate}, "rq_num_dup"},
    {{Sign::give_up}, "sq_num_tree"},
    {{Sign::misuse}, "rq_num_rnr sq_num_rnr rq_num_rae sq_num_rae"},
    // bnxt_re and efa. EFA sends packets again as a matter of course, so its retrans_pkts is no sign.
    {{Sign::bytes_sent}, "tx_bytes"},
    {{Sign::bytes_received}, "rx_bytes"},
    {{Sign::packets_sent}, "tx_pkts"},
    {{Sign::packets_received}, "rx_pkts"},
    {{Sign::loss}, "seq_err_naks_rcvd missing_resp oos_drop_count rx_drops"},
    {{Sign::resend}, "to_retransmits retrans_timeout_events"},
    {{Sign::duplicate}, "dup_req"},
    {{Sign::give_up}, "max_retry_exceeded unresponsive_remote_events"},
    {{Sign::discard}, "rx_roce_discards tx_roce_discards"},
    {{Sign::slowdown}, "rx_cnp_pkts rx_ecn_marked_pkts"},
    {{Sign::misuse}, "rnr_naks_rcvd rx_out_of_buffer remote_access_err remote_invalid_req_err res_length_mismatch"},
    // irdma
    {{Sign::bytes_sent}, "ip4OutOctets ip6OutOctets"},
    {{Sign::bytes_received}, "ip4InOctets ip6InOctets"},
    {{Sign::packets_sent}, "ip4OutPkts ip6OutPkts"},
    {{Sign::packets_received}, "ip4InPkts ip6InPkts"},
    {{Sign::loss}, "tcpRetransSegs RetransSegs"},
    {{Sign::discard}, "ip4InDiscards ip6InDiscards"},
    {{Sign::slowdown}, "cnpHandled RxECNMrkd"},
    // Soft-RoCE, which also has duplicate_request.
    {{Sign::packets_sent}, "sent_pkts"},
    {{Sign::packets_received}, "rcvd_pkts"},
    {{Sign::loss}, "out_of_seq_request rcvd_seq_err"},
    {{Sign::resend}, "completer_retry_err"},
    {{Sign::give_up}, "retry_exceeded_err"},
    {{Sign::misuse}, "rcvd_rnr_err send_rnr_err retry_rnr_exceeded_err"},
});

bool has_sign(const std::string& name, Signs signs) {
  const CounterKind* kind = kind_of_counter(name);
  return kind != nullptr && contains(signs, kind->sign);
}

}  // namespace

const CounterKind* kind_of_counter(std::string_view name) {
  static const auto k_by_name = [] {
    std::unordered_map<std::string_view, const CounterKind*> kinds;
    for (const CounterRow& row : k_counter_rows) {
      for (std::string_view rest = row.names; !rest.empty(); rest = cut(rest, " ").second)
        kinds[cut(rest, " ").first] = &row.kind;
    }
    return kinds;
  }();
  const auto found = k_by_name.find(name);
  return found == k_by_name.end() ? nullptr : found->second;
}

std::uint64_t count_of(const Counters& counters, Sign sign) {
  std::uint64_t total = 0;
  for (const auto& [name, count] : counters) {
    const CounterKind* kind = count > 0 ? kind_of_counter(name) : nullptr;
    if (kind != nullptr && kind->sign == sign)
      total = kind->is_traffic() ? std::max(total, count * kind->unit) : total + count;
  }
  return total;
}

std::string listed(const Counters& counters, Signs signs, std::string_view prefix) {
  Strings parts;
  for (const auto& [name, count] : counters) {
    if (count > 0 && has_sign(name, signs)) parts.push_back(fmt::format("{} {}{}", name, prefix, count));
  }
  return join(parts);
}

Strings stuck_counters(const Counters& counters, Signs signs) {
  Strings names;
  for (const auto& [name, count] : counters) {
    if (count >= k_4_bits && has_sign(name, signs) && count == kind_of_counter(name)->most) names.push_back(name);
  }
  return names;
}

Counters rises_between(const Counters& before, const Counters& after) {
  Counters rises;
  for (const auto& [name, count] : after) {
    const auto earlier = before.find(name);
    const CounterKind* kind = earlier != before.end() && earlier->second != count ? kind_of_counter(name) : nullptr;
    if (kind == nullptr) continue;
    if (count > earlier->second) {
      rises.emplace_hint(rises.end(), name, count - earlier->second);
    } else if (kind->is_traffic()) {
      return {};
    }
  }
  return rises;
}

Counters rises_between_sparse(Counters before, const Counters& after) {
  const bool has_traffic = count_of(before, Sign::bytes_sent) > 0 && count_of(after, Sign::bytes_sent) > 0 &&
                           stuck_counters(after, {Sign::bytes_sent}).empty();
  for (const auto& [name, count] : after) {
    const CounterKind* kind = kind_of_counter(name);
    if (kind != nullptr && !kind->is_traffic()) before.emplace(name, 0);
    if (kind != nullptr && kind->sign == Sign::wait && !has_traffic) before.erase(name);
  }
  return rises_between(before, after);
}

std::uint64_t Growth::link_drops() const {
  const std::uint64_t unfinished = went_down ? 1 : 0;
  return std::max({of(Sign::link_drop), (of(Sign::carrier_change) + unfinished) / 2, unfinished});
}

bool Growth::has_events() const {
  return went_down || std::ranges::any_of(rises, [](const auto& rise) {
           const CounterKind* kind = kind_of_counter(rise.first);
           return kind != nullptr && !kind->is_traffic();
         });
}

std::string Growth::described(Signs signs) const {
  const std::string counts = listed(rises, signs, "+");
  const std::string traffic = bytes() > 0     ? fmt::format(", with {} of traffic", in_bytes(bytes()))
                              : packets() > 0 ? ", with " + counted(packets(), "packet")
                                              : "";
  return fmt::format("{}: {}{}{}", port, counts.empty() ? "its state changed" : counts,
                     seconds > 0 ? " in " + duration_text(seconds) : "", traffic);
}

void Growth::add(const Growth& later) {
  seconds += later.seconds;
  went_down = went_down || later.went_down;
  for (const auto& [name, count] : later.rises) rises[name] += count;
}

}  // namespace ibdoctor
