#include "model/subnet.hpp"

#include <bit>

#include "model/decode.hpp"

namespace ibdoctor {

// These member names are the stored format: add to them, and never rename or remove one.
IBDOCTOR_STORED_WHOLE(LinkRate, lanes, speed)
IBDOCTOR_STORED_WHOLE(Jack, device, port)
IBDOCTOR_STORED_WHOLE(DevicePort, number, guid, lid, state, rate, best_speed, far_side, peer, counters, rises)
IBDOCTOR_STORED_WHOLE(Device, guid, type, description, model, lid, ports, lost_datagrams, datagrams)
IBDOCTOR_STORED_WHOLE(Manager, place, state)
IBDOCTOR_STORED_WHOLE(Subnet, devices, managers, completeness, time, watched_seconds, counted_ports, damage, remarks)

namespace {

struct StoredSubnet {
  int schema = 0;
  std::optional<Subnet> subnet{};
};
IBDOCTOR_STORED(StoredSubnet, schema, subnet)

void require_sound(const Subnet& subnet) {
  const auto exists = [&](Jack jack) {
    return jack.device < subnet.devices.size() && subnet.devices[jack.device].find(jack.port) != nullptr;
  };
  for (const Device& device : subnet.devices) {
    const auto is_wrong = [](const DevicePort& port) {
      return port.number < 0 || port.number > 255 || port.rate.lanes < 0 || port.rate.lanes > 12;
    };
    if (std::ranges::adjacent_find(device.ports, std::greater_equal{}, &DevicePort::number) != device.ports.end() ||
        std::ranges::any_of(device.ports, is_wrong))
      throw Error("the ports of {} are out of order or out of range", device.guid);
  }
  for (size_t index = 0; index < subnet.devices.size(); ++index) {
    for (const DevicePort& port : subnet.devices[index].ports) {
      if (port.far_side != FarSide::known) continue;
      if (!exists(port.peer) || subnet.at(port.peer).far_side != FarSide::known ||
          subnet.at(port.peer).peer != Jack{index, port.number})
        throw Error("the cable at port {} of {} has only one end", port.number, subnet.devices[index].guid);
    }
  }
  for (const Manager& manager : or_none(subnet.managers)) {
    if (manager.place.device >= subnet.devices.size()) throw Error("a manager is on no device");
  }
}

}  // namespace

int LinkRate::gbps() const {
  constexpr std::array k_per_lane{2, 2, 4, 8, 10, 14, 25, 50, 100, 200};
  return lanes * k_per_lane.at(static_cast<size_t>(speed));
}

std::string LinkRate::text() const {
  return fmt::format("{}X{}", lanes, speed == LaneSpeed::unknown ? "" : " " + name_of(speed));
}

int lanes_in(unsigned width_bits) {
  constexpr std::array k_lanes{1, 4, 8, 12, 2};
  const auto bit = static_cast<size_t>(std::countr_zero(width_bits));
  return bit < k_lanes.size() ? k_lanes.at(bit) : 0;
}

LaneSpeed speed_in(unsigned base_bits, unsigned extended_bits) {
  using enum LaneSpeed;
  if ((extended_bits & 0xfU) != 0) return std::array{fdr, edr, hdr, ndr}.at(std::bit_width(extended_bits & 0xfU) - 1);
  return std::array{unknown, sdr, ddr, qdr}.at(std::bit_width(base_bits & 0x7U));
}

const DevicePort* Device::find(int number) const {
  const auto found = std::ranges::lower_bound(ports, number, {}, &DevicePort::number);
  return found != ports.end() && found->number == number ? &*found : nullptr;
}

DevicePort& Device::port(int number) {
  const auto found = std::ranges::lower_bound(ports, number, {}, &DevicePort::number);
  return found != ports.end() && found->number == number ? *found : *ports.insert(found, {number});
}

int Subnet::lid_at(Jack jack) const {
  const Device& device = devices[jack.device];
  const DevicePort* own = device.find(jack.port);
  const std::optional<int> lid = device.is_switch() || own == nullptr ? device.lid : own->lid;
  return is_assigned(lid) ? *lid : 0;
}

size_t Subnet::count(DeviceType type) const {
  return static_cast<size_t>(std::ranges::count(devices, type, &Device::type));
}

bool Subnet::connect(Jack one, Jack other) {
  const auto is_taken = [&](Jack jack, Jack wanted) {
    return port(jack).far_side == FarSide::known && at(jack).peer != wanted;
  };
  if (one == other || is_taken(one, other) || is_taken(other, one)) return false;
  port(one).far_side = port(other).far_side = FarSide::known;
  port(one).peer = other;
  port(other).peer = one;
  return true;
}

std::string guid_text(std::uint64_t guid) {
  return fmt::format("{:#018x}", guid);
}

std::string to_saved_subnet(const Subnet& subnet) {
  // A device on each line keeps a large fabric's file small, and easy to search.
  Subnet rest = subnet;
  const Strings devices =
      map_to(std::exchange(rest.devices, {}), [](const Device& one) { return codec::encode(one).dump(); });
  codec::Json members = codec::encode(rest);
  members.erase("devices");
  return fmt::format("{{\"schema\":{},\"ibdoctor\":\"{}\",\"subnet\":{{\"devices\":[\n{}\n],{}}}\n", k_subnet_schema,
                     IBDOCTOR_VERSION, join(devices, ",\n"), members.dump().substr(1));
}

bool is_saved_subnet(std::string_view text) {
  return trim(text, " \t\r\n\xef\xbb\xbf").starts_with('{') && has(text.substr(0, 200), "\"subnet\"");
}

Subnet from_saved_subnet(std::string_view text, std::string_view name) {
  StoredSubnet stored;
  try {
    stored = codec::decode_up_to<StoredSubnet>(k_subnet_schema, text, 8 * codec::k_most_values);
    if (stored.schema <= k_subnet_schema && !stored.subnet) throw Error("it holds no fabric");
    if (stored.subnet) require_sound(*stored.subnet);
  } catch (const Error& error) {
    throw Error("{} is damaged or cut off: {}", name, error.what());
  }
  if (stored.schema > k_subnet_schema)
    throw Error("{} has schema {}, from a newer ibdoctor; this one reads up to {}", name, stored.schema,
                k_subnet_schema);
  return std::move(*stored.subnet);
}

}  // namespace ibdoctor
