#include "rules/cluster/facts.hpp"

#include "stacks/gid.hpp"

namespace ibdoctor::rules {
namespace {

// Launchers set these anew for each rank or job.
bool is_set_by_launcher(const std::string& name) {
  return std::ranges::any_of(std::array{"orte_*", "prte_*", "ess*", "plm*", "routed", "pmix", "initial_wdir",
                                        "num_procs", "cpu_type", "PREFIXES", "shmem_RUNTIME_*", "*HOSTNAME",
                                        "MPI_LOCAL*", "MPI_*RANK*", "I_MPI_INFO_*", "I_MPI_PIN_INFO"},
                             [&](const char* pattern) { return matches_glob(pattern, name); });
}

// A file's lines move when others are added.
std::string file_of(const std::string& source) {
  return source.substr(0, source.rfind(':'));
}

// Values of one name, as of several ports, are listed together.
class FactList {
 public:
  void add(Fact fact) {
    if (fact.value.empty()) return;
    const auto [slot, is_new] = m_indexes.emplace(fact.name, m_facts.list.size());
    if (is_new) return m_facts.list.push_back(std::move(fact));
    Fact& known = m_facts.list[slot->second];
    if (known.value == fact.value) return;
    std::set<std::string> values{fact.value};
    for (const std::string& value : split(known.value, ";")) values.emplace(trim(value));
    known.value = join({values.begin(), values.end()}, "; ");
    known.amount = std::min(known.amount, fact.amount);
  }

  void count(Topic topic, std::string name, size_t number) {
    add({topic, std::move(name), std::to_string(number), "", static_cast<double>(number)});
  }

  void mark_complete(Topic topic, bool complete = true) {
    if (complete) m_facts.complete.insert(topic);
  }

  Facts take() { return std::move(m_facts); }

 private:
  Facts m_facts;
  std::map<std::string, size_t> m_indexes;
};

template <typename Number>
std::string with_unit(const std::optional<Number>& number, std::string_view unit = "") {
  return number ? fmt::format("{}{}", *number, unit) : "";
}

void add_limit(FactList& facts, const std::string& name, const std::optional<Limit>& limit) {
  if (!limit) return;
  const std::string hard = limit->soft == limit->hard ? "" : ", hard " + limit_text(limit->hard);
  facts.add({Topic::limit, name, limit_text(limit->soft) + hard, "", static_cast<double>(limit->soft)});
}

FactList software_of(const Case& at) {
  const System& system = at.node.system;
  FactList facts;
  facts.add({Topic::system, "kernel", system.kernel});
  facts.add({Topic::system, "distribution", system.distribution});
  for (const auto& [name, version] : system.packages) facts.add({Topic::package, "package " + name, version});
  for (const Stack& stack : at.node.stacks)
    facts.add(
        {Topic::stack, Stack{stack.kind}.title(), stack.version.empty() ? "present" : stack.version, stack.library});
  for (const Resolved& setting : at.settings.all()) {
    if (!is_set_by_launcher(setting.name))
      facts.add({Topic::setting, "setting " + setting.name, setting.value, setting.source});
  }
  for (const Adapter& adapter : or_none(at.node.adapters))
    facts.add({Topic::driver, "driver " + adapter.driver, adapter.driver_version});
  add_limit(facts, "memlock limit", at.node.subject.memlock);
  for (const Process& daemon : system.daemons) {
    if (daemon.name != "sshd") add_limit(facts, "memlock limit of " + daemon.name, daemon.memlock);
  }
  facts.mark_complete(Topic::package, !system.packages.empty());
  facts.mark_complete(Topic::stack);
  facts.mark_complete(Topic::setting);
  return facts;
}

void add_link(FactList& facts, const Node& node, PortRef port, const std::string& of) {
  facts.add({Topic::rate, "rate" + of, with_unit(port->gbps, " Gb/s"), "", port->gbps});
  facts.add({Topic::mtu, "MTU" + of, with_unit(port->link == Link::ethernet ? std::nullopt : port->mtu)});
  if (const Interface* interface = stacks::interface_of(node, port))
    facts.add({Topic::mtu, "interface MTU" + of, with_unit(interface->mtu)});
  const Gid* gid = port->link == Link::ethernet ? stacks::best_gid(node, *port.port) : nullptr;
  if (gid != nullptr) facts.add({Topic::gid, "best GID index" + of, std::to_string(gid->index)});
}

void add_ports(FactList& facts, const Node& node) {
  for (const Adapter& adapter : or_none(node.adapters)) {
    facts.add({Topic::adapter, "adapter " + adapter.name, model_of(adapter), adapter.source});
    facts.add({Topic::firmware, "firmware of " + adapter.name, adapter.firmware});
    if (adapter.pci) facts.add({Topic::rate, "PCIe lanes of " + adapter.name, with_unit(adapter.pci->current.lanes)});
  }
  facts.mark_complete(Topic::adapter, node.adapters.has_value());
  for (const PortRef port : ports_of(node)) {
    const std::string of = " of " + port.name();
    facts.add({Topic::port, "port " + port.name(), port.network() + ", " + name_of(port->state)});
    if (!port.active()) continue;
    add_link(facts, node, port, of);
    if (const auto addresses = addresses_of(node, *port.port))
      facts.add({Topic::address, "address" + of, addresses->empty() ? "none" : join(*addresses)});
    if (port->link != Link::infiniband) continue;
    facts.add({Topic::port, "subnet prefix" + of, subnet_of(node, port)});
    for (const auto& [index, key] : port->pkeys.value_or(std::map<int, int>{}))
      facts.add({Topic::port, "P_Keys" + of, fmt::format("{:#06x}", key)});
  }
}

void add_system_files(FactList& facts, const Node& node) {
  const System& system = node.system;
  for (const DeviceNode& device : or_none(node.device_nodes))
    facts.add({Topic::access, device.path, fmt::format("{:04o} {}:{}", device.mode, device.owner, device.group)});
  for (const Evidence& rule : system.udev_rules)
    facts.add({Topic::udev, "udev rule in " + file_of(rule.source), rule.text});
  for (const LoginLimit& line : system.login_limits) {
    facts.add({Topic::limit_line, "memlock line in " + file_of(line.source),
               fmt::format("{} {} {}", line.domain, line.type, limit_text(line.bytes))});
  }
  if (system.slurm_propagates_memlock)
    facts.add({Topic::limit, "Slurm propagates memlock", *system.slurm_propagates_memlock ? "yes" : "no"});
  for (const std::string& name : or_none(system.modules.loaded)) facts.add({Topic::module, "module " + name, "loaded"});
  for (const auto& [name, line] : system.modules.blocked)
    facts.add({Topic::blocked_module, "block on module " + name, line.text, line.source});
  if (system.verbs.path) facts.add({Topic::provider, "libibverbs", system.verbs.path->empty() ? "" : "present"});
  for (const Provider& provider : or_none(system.verbs.providers))
    facts.add({Topic::provider, "provider " + provider.name, base_name(provider.library.value_or("configured"))});
  for (const Topic topic : {Topic::udev, Topic::limit_line, Topic::blocked_module}) facts.mark_complete(topic);
  facts.mark_complete(Topic::access, node.device_nodes.has_value());
  facts.mark_complete(Topic::module, system.modules.loaded.has_value());
  facts.mark_complete(Topic::provider, system.verbs.path && system.verbs.providers);
}

// As a pattern for the fact's name, and patterns for rule ids.
struct Bearing {
  Topic topic;
  const char* name;
  const char* rules;
};

constexpr const char* k_on_adapters = "no-rdma-device adapter-driver-fault kernel-module-missing port-down *-device-*";
constexpr const char* k_on_stacks =
    "transport-* tcp-* no-transport built-* openib-* *-mismatch rdmacm-* setting-* kernel-module-missing";
constexpr auto k_bearings = std::to_array<Bearing>({
    {Topic::access, "*", "device-permissions management-device-exposed kernel-module-missing"},
    {Topic::udev, "*", "device-permissions management-device-exposed"},
    {Topic::limit, "*", "memlock-limited"},
    {Topic::limit_line, "*", "memlock-limited"},
    {Topic::setting, "*", "transport-* tcp-* no-transport *-device-* openib-* gid-* pkey-* mtu-* rdmacm-* setting-*"},
    {Topic::adapter, "*", k_on_adapters},
    {Topic::port, "*", "port-down no-subnet-manager pkey-* subnet-* wrong-device-* configured-* no-rdma-device"},
    {Topic::rate, "*", "link-degraded pcie-degraded"},
    {Topic::mtu, "*", "mtu-mismatch"},
    {Topic::gid, "*", "gid-index-wrong rdmacm-no-ip"},
    {Topic::address, "*", "gid-index-wrong rdmacm-no-ip wrong-device-selected"},
    {Topic::module, "*", "kernel-module-missing no-rdma-device adapter-driver-fault gpudirect-*"},
    {Topic::blocked_module, "*", "kernel-module-missing no-rdma-device adapter-driver-fault"},
    {Topic::provider, "*", "provider-missing library-mismatch"},
    {Topic::stack, "*", k_on_stacks},
    {Topic::firmware, "*", "adapter-driver-fault"},
    {Topic::driver, "*", "adapter-driver-fault library-mismatch registered-memory-limit"},
    {Topic::system, "kernel", "kernel-module-missing no-rdma-device adapter-driver-fault gpudirect-*"},
    {Topic::package, "*rdma* *ibverbs* *ofed* *ofa_* *libmlx*",
     "device-permissions provider-missing library-mismatch kernel-module-missing no-rdma-device memlock-limited"},
    {Topic::package, "*udev *systemd *psm*", "device-permissions management-device-exposed"},
    {Topic::package, "*slurm* *systemd", "memlock-limited pmi-mismatch"},
    {Topic::package, "*mpi* *mvapich* *ucx* *libfabric* *pmix* *nccl*", k_on_stacks},
    {Topic::package, "*opensm*", "no-subnet-manager"},
});

bool matches_any(std::string_view patterns, const std::string& text) {
  return std::ranges::any_of(split(patterns), [&](const std::string& pattern) { return matches_glob(pattern, text); });
}

}  // namespace

Facts traits_of(const Case& at) {
  FactList facts = software_of(at);
  if (!at.node.adapters) return facts.take();
  const auto main = main_adapters(at.node);
  for (const Adapter& adapter : *at.node.adapters) {
    if (!adapter.board_id.empty() || contains(main, &adapter))
      facts.add({Topic::firmware, "firmware of " + (adapter.board_id.empty() ? model_of(adapter) : adapter.board_id),
                 adapter.firmware});
  }
  facts.count(Topic::adapter, "adapters", at.node.adapters->size());
  facts.count(Topic::port, "active ports", at.fabric.size());
  for (const PortRef port : at.fabric) {
    facts.add({Topic::port, "link layer", port.network()});
    add_link(facts, at.node, port, "");
  }
  return facts.take();
}

Facts details_of(const Case& at) {
  FactList facts = software_of(at);
  add_ports(facts, at.node);
  add_system_files(facts, at.node);
  return facts.take();
}

bool bears_on(const Fact& fact, std::string_view rule) {
  return std::ranges::any_of(k_bearings, [&](const Bearing& one) {
    return one.topic == fact.topic && matches_any(one.name, fact.name) && matches_any(one.rules, std::string(rule));
  });
}

std::vector<const Adapter*> main_adapters(const Node& node) {
  const auto all = map_to(or_none(node.adapters), [](const Adapter& adapter) { return &adapter; });
  const auto native = filter(all, [](const Adapter* adapter) {
    return std::ranges::any_of(adapter->ports, [](const Port& port) { return port.link == Link::infiniband; });
  });
  return native.empty() ? all : native;
}

std::string model_of(const Adapter& adapter) {
  for (const std::string& name : {adapter.model, adapter.driver, std::string(hardware_of(adapter).prefix)}) {
    if (!name.empty()) return name;
  }
  return "unknown adapter";
}

std::string subnet_of(const Node& node, PortRef port) {
  const auto network = [](Address address) {
    for (int bit = address.prefix_bits; bit < 128; ++bit)
      address.bytes.at(static_cast<size_t>(bit / 8)) &= static_cast<std::uint8_t>(~(0x80U >> (bit % 8)));
    return address.text();
  };
  if (port->link == Link::infiniband)
    return or_none(port->gids).empty() ? "" : network({port->gids->front().address().bytes, 64});
  for (const std::string& text : addresses_of(node, *port.port).value_or(Strings{})) {
    if (const auto address = Address::parse(text); address && has(text, "/"))
      return fmt::format("{}/{}", network(*address), cut(text, "/").second);
  }
  return "";
}

}  // namespace ibdoctor::rules
