#include "model/messages.hpp"

#include "model/node_fix.hpp"
#include "model/stored.hpp"
#include "model/watch.hpp"

namespace ibdoctor {

IBDOCTOR_STORED(BySide<Node>, near, far)
IBDOCTOR_STORED(Ping, nodes, trials, speeds, lost)

IBDOCTOR_STORED_WHOLE(Growth, port, source, seconds, rises, went_down)
IBDOCTOR_STORED_WHOLE(Activity, pid, program, library, job, user, rank, is_on_one_node, open_ports, connected_ports,
                      rdma_packets, tcp_bytes)
IBDOCTOR_STORED_WHOLE(Flow, process, carrier, confidence, via, bytes_per_second, packets_per_second)
IBDOCTOR_STORED_WHOLE(NodeTraffic, host, flows, facts_by_job, growths)

IBDOCTOR_STORED_WHOLE(Period, from, to)
IBDOCTOR_STORED_WHOLE(Incident, rule, growth, period, jobs)
IBDOCTOR_STORED_WHOLE(JobRun, job, period, seconds, tcp_samples, rdma_samples)
IBDOCTOR_STORED_WHOLE(NodeHistory, host, samples, period, incidents, jobs, has_rdma_job, lost_adapters, loss,
                      stuck_ports, remarks)

IBDOCTOR_STORED_WHOLE(PortUse, name, is_rail, is_counted, is_open, is_connected, is_shared, packets, bytes, own_packets)
IBDOCTOR_STORED_WHOLE(PeerUse, interface, bytes, segments, is_of_rank)
IBDOCTOR_STORED_WHOLE(NodeUse, host, addresses, ports, peers, has_ranks, spans_nodes, program, job, launches, links,
                      gaps, is_final)
IBDOCTOR_STORED_WHOLE(WatchMessage, use, facts)

IBDOCTOR_STORED_WHOLE(FixItem, id, state, severity, text, json)
IBDOCTOR_STORED_WHOLE(NodeFix, status, items, error)

template <typename Value>
std::string to_message(const Value& value) {
  return codec::dump(codec::encode(value));
}

template <typename Value>
Value from_message(std::string_view message) try {
  return codec::decode<Value>(message);
} catch (const Error& error) {
  throw Error("its result is damaged: {}", error.what());
}

template std::string to_message(const Ping&);
template std::string to_message(const NodeTraffic&);
template std::string to_message(const NodeHistory&);
template std::string to_message(const WatchMessage&);
template std::string to_message(const NodeFix&);
template NodeFix from_message(std::string_view);
template Ping from_message(std::string_view);
template NodeTraffic from_message(std::string_view);
template NodeHistory from_message(std::string_view);
template WatchMessage from_message(std::string_view);

}  // namespace ibdoctor
