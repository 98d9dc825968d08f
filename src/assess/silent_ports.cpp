#include "assess/silent_ports.hpp"

namespace ibdoctor::assess {

SilentPorts::SilentPorts(const Cabling& cabling) {
  const auto& devices = cabling.subnet.devices;
  // By level and port number, how many more such ports lead to adapters than to switches.
  std::map<std::pair<int, int>, int> leaning;
  std::vector<Jack> silent;
  for (size_t index = 0; index < devices.size(); ++index) {
    for (const DevicePort& port : devices[index].ports) {
      if (port.far_side == FarSide::silent) silent.push_back({index, port.number});
      if (port.far_side == FarSide::known)
        leaning[{cabling.places[index].level, port.number}] += cabling.is_switch(port.peer.device) ? -1 : 1;
    }
  }
  for (const Jack jack : silent) {
    const int level = cabling.places[jack.device].level;
    const int same = leaning[{level, jack.port}];
    const bool is_amid_hosts =
        leaning[{level, jack.port - 1}] > 0 && (leaning[{level, jack.port + 1}] > 0 || silent.size() == 1);
    (level == 1 && (same > 0 || (same == 0 && is_amid_hosts)) ? to_hosts : to_switches).push_back(jack);
  }
}

}  // namespace ibdoctor::assess
