#include "logs/pastes.hpp"

namespace ibdoctor::logs {
namespace {

PortState pasted_state(const std::string& word) {
  const std::string name = lower(word);
  return name.starts_with("init")     ? PortState::init
         : name.starts_with("active") ? PortState::active
                                      : from_name<PortState>(name).value_or(PortState::unknown);
}

PhysicalState pasted_physical_state(const std::string& word) {
  const std::string name = lower(word);
  return is_one_of(name, {"linkup", "link_up"}) ? PhysicalState::link_up
                                                : from_name<PhysicalState>(name).value_or(PhysicalState::unknown);
}

void take_name(Pastes& pastes, const Sighting& at) {
  pastes.begin_adapter(at, at.detail("device"));
}

void take_guid(Pastes& pastes, const Sighting& at) {
  Adapter* adapter = pastes.adapter(at);
  if (adapter == nullptr) return;
  adapter->guid = lower(at.detail("guid"));
  std::erase(adapter->guid, ':');
}

void take_model(Pastes& pastes, const Sighting& at) {
  Adapter* adapter = pastes.adapter(at);
  if (adapter != nullptr)
    (at.match.details.contains("board") ? adapter->board_id : adapter->model) = at.match.details.begin()->second;
}

void take_iwarp(Pastes& pastes, const Sighting& at) {
  if (Adapter* adapter = pastes.adapter(at)) adapter->iwarp = true;
}

void take_port(Pastes& pastes, const Sighting& at) {
  pastes.begin_port(at, leading_number<int>(at.detail("port")).value_or(1));
  if (Port* port = pastes.port(at)) port->state = pasted_state(at.detail("state"));
}

void take_port_field(Pastes& pastes, const Sighting& at) {
  Port* port = pastes.port(at);
  if (port == nullptr) return;
  const auto& [key, value] = *at.match.details.begin();
  if (key == "physical") port->physical_state = pasted_physical_state(value);
  if (key == "rate" && !port->gbps) port->gbps = leading_decimal(value);
  if (key == "lid") port->lid = leading_number<int>(value);
  if (key == "sm") port->sm_lid = leading_number<int>(value);
  if (key == "link") port->link = lower(value) == "ethernet" ? Link::ethernet : Link::infiniband;
  // Tools from before RoCE print no link layer, and only InfiniBand has LIDs.
  if (port->link == Link::unknown && port->sm_lid > 0) port->link = Link::infiniband;
}

constexpr auto k_adapter_fields = std::to_array<Field>({
    {R"(hca_id: {device}|\bCA '{device}')", take_name},
    {R"(node[_ ]guid: (?:0x)?(?P<guid>[0-9a-f:]{16,19}))", take_guid},
    {R"(transport: iWARP)", take_iwarp},
    {R"(CA type: (?P<model>MT\d+)|board_id: {board})", take_model},
    {R"(\bport: {port} state: PORT_(?P<state>\w+)|\bPort {port}: State: (?P<state>\w+))", take_port},
    {R"((?:Physical state|phys_state): (?P<physical>\w+))", take_port_field},
    {R"(\bRate: (?P<rate>[\d.]+))", take_port_field},
    {R"((?:port_lid|Base lid): (?P<lid>\d+) )", take_port_field},
    {R"(\bsm[_ ]lid: (?P<sm>\d+) )", take_port_field},
    {R"(link[_ ]layer: (?P<link>InfiniBand|IB|Ethernet))", take_port_field},
});

}  // namespace

std::span<const Field> adapter_fields() {
  return k_adapter_fields;
}

}  // namespace ibdoctor::logs
