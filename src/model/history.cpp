#include "model/history.hpp"

#include "model/stored.hpp"

namespace ibdoctor {

Sample sample_of(const Host& host) {
  Sample sample{k_history_schema, host.time.value_or(0), host.name, host.boot};
  if (!host.adapters) return sample;
  sample.ports.emplace();
  // Virtual functions come and go, and so does software RDMA beside real cards.
  const bool has_card = std::ranges::any_of(*host.adapters, [](const Adapter& one) { return one.pci.has_value(); });
  for (const PortRef port : ports_of(host)) {
    if (port.adapter->pci ? !port.adapter->pci->virtual_function : !has_card)
      sample.ports->push_back({port.name(), port->state, port->counters});
  }
  return sample;
}

bool counts_link_drops(std::string_view counter) {
  const CounterKind* kind = kind_of_counter(counter);
  return kind != nullptr && (kind->sign == Sign::link_drop || kind->sign == Sign::carrier_change);
}

std::string to_record(Sample sample) {
  for (size_t index = 0; index < or_none(sample.ports).size(); ++index) {
    Counters& counters = sample.ports->at(index).counters;
    const Counters first(counters.begin(), std::next(counters.begin(), counters.empty() ? 0 : 1));
    std::erase_if(counters, [](const auto& one) { return one.second == 0 && !counts_link_drops(one.first); });
    if (counters.empty()) counters = first;  // none at all would mean that none could be read
  }
  return codec::encode(sample).dump() + "\n";
}

Sample from_record(std::string_view line) {
  Sample sample = codec::decode_up_to<Sample>(k_history_schema, line);
  if (sample.schema < 1) throw Error("it has no schema");
  return sample;
}

}  // namespace ibdoctor
