#include "logs/pastes.hpp"

#include "logs/listings.hpp"
#include "model/node_set.hpp"
#include "model/variables.hpp"

namespace ibdoctor::logs {
namespace {

// `ibv_devinfo -v` prints about 120 lines between an adapter's name and its first port.
constexpr std::uint64_t k_most_lines_between_fields = 400;
constexpr size_t k_most_adapters = 20'000;
constexpr size_t k_most_ports = 16;
constexpr size_t k_most_settings = 1000;

template <typename Value>
void fill(Value& known, const Value& other) {
  if (known == Value{}) known = other;
}

// A later paste has the newer state; an earlier one may still know more.
void merge_port(Port& earlier, Port later) {
  fill(later.state, earlier.state);
  fill(later.physical_state, earlier.physical_state);
  fill(later.link, earlier.link);
  fill(later.gbps, earlier.gbps);
  fill(later.lanes, earlier.lanes);
  fill(later.lid, earlier.lid);
  fill(later.sm_lid, earlier.sm_lid);
  fill(later.interfaces, earlier.interfaces);
  fill(later.mtu, earlier.mtu);
  for (const Gid& gid : or_none(earlier.gids)) {
    if (!later.gids) later.gids.emplace();
    if (!contains(map_to(*later.gids, &Gid::index), gid.index)) later.gids->push_back(gid);
  }
  if (later.gids) std::ranges::sort(*later.gids, {}, &Gid::index);
  earlier = later;
}

// False if the node has another adapter of that name, so that this one must be another node's.
bool merge_adapter(Node& node, const Adapter& later) {
  if (!node.adapters) node.adapters.emplace();
  Adapter* earlier = named(*node.adapters, later.name);
  if (earlier == nullptr) {
    node.adapters->push_back(later);
    return true;
  }
  if (!earlier->guid.empty() && !later.guid.empty() && earlier->guid != later.guid) return false;
  fill(earlier->guid, later.guid);
  for (const Port& port : later.ports) {
    Port* same = first_where(earlier->ports, [&](const Port& other) { return other.number == port.number; });
    if (same != nullptr) {
      merge_port(*same, port);
    } else {
      earlier->ports.push_back(port);
    }
  }
  return true;
}

}  // namespace

Node& Pastes::node(const Sighting& sighting) {
  const std::string host = m_nodes.size() < k_most_adapters ? short_host(sighting.host) : "";
  return m_nodes.try_emplace(host, Node{.host = host, .origin = Origin::paste}).first->second;
}

void Pastes::begin_adapter(const Sighting& sighting, const std::string& name) {
  m_open_drafts.erase(sighting.speaker);
  if (m_drafts.size() >= k_most_adapters) return;
  m_open_drafts[sighting.speaker] = m_drafts.size();
  m_drafts.push_back({node(sighting).host, Adapter{.name = name, .source = sighting.source}, sighting.place});
}

void Pastes::begin_port(const Sighting& sighting, int number) {
  Adapter* owner = adapter(sighting);
  if (owner != nullptr && owner->ports.size() < k_most_ports) owner->ports.push_back({.number = number});
}

Adapter* Pastes::adapter(const Sighting& sighting) {
  const auto open = m_open_drafts.find(sighting.speaker);
  if (open == m_open_drafts.end()) return nullptr;
  Draft& draft = m_drafts[open->second];
  const bool near =
      !sighting.speaker.empty() || sighting.place.line - draft.last_field.line <= k_most_lines_between_fields;
  if (sighting.place.file != draft.last_field.file || !near) return nullptr;
  draft.last_field = sighting.place;
  return &draft.adapter;
}

Port* Pastes::port(const Sighting& sighting) {
  Adapter* owner = adapter(sighting);
  return owner == nullptr || owner->ports.empty() ? nullptr : &owner->ports.back();
}

void Pastes::add_stack(StackKind kind, const Sighting& sighting) {
  if (!contains(map_to(m_job.stacks, &Stack::kind), kind))
    m_job.stacks.push_back({kind, sighting.detail("version"), sighting.source});
}

void Pastes::add_setting(Setting setting) {
  setting.value = trim(setting.value, "\"'");
  if (is_stack_variable(setting.name) && m_job.settings.size() < k_most_settings &&
      named(m_job.settings, setting.name) == nullptr) {
    m_job.settings.push_back(std::move(setting));
  }
}

void Pastes::add_component(const std::string& name, const Sighting& sighting) {
  if (m_components.size() < k_most_settings) m_components.try_emplace(name, Evidence{name, sighting.source});
}

Reading Pastes::reading() const {
  Reading reading = m_job;
  reading.symptoms = lacks_in(m_components);
  std::map<std::string, size_t> latest;
  for (const auto& [host, node] : m_nodes) {
    latest[host] = reading.nodes.size();
    reading.nodes.push_back(node);
  }
  for (const Draft& draft : m_drafts) {
    if (draft.adapter.ports.empty() || merge_adapter(reading.nodes[latest[draft.host]], draft.adapter)) continue;
    latest[draft.host] = reading.nodes.size();
    reading.nodes.push_back({.origin = Origin::paste, .adapters = std::vector{draft.adapter}});
  }
  return reading;
}

}  // namespace ibdoctor::logs
