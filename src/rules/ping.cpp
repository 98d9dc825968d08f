#include "rules/ping.hpp"

#include <cerrno>

#include "rules/advice.hpp"
#include "rules/catalog.hpp"
#include "rules/cluster/node_unreachable.hpp"
#include "rules/diagnose.hpp"
#include "stacks/gid.hpp"
#include "stacks/pairing.hpp"

namespace ibdoctor::rules {
namespace {

// Why one trial failed.
class Inquest {
 public:
  Inquest(const Ping& ping, const BySide<Findings>& checked, const Trial& trial, const BySide<PortRef>& ports)
      : m_nodes(ping.nodes),
        m_checked(checked),
        m_trial(trial),
        m_failure(*trial.failure),
        m_ports(ports),
        m_another_works(std::ranges::any_of(ping.trials, [&](const Trial& other) {
          return !other.failure && other.ports.near.name() == ports.near.name() &&
                 other.ports.far.name() == ports.far.name();
        })) {}

  Finding cause() const {
    for (const Side side : k_sides) {
      if (!m_ports[side].active())
        return blame(m_ports[side]->state == PortState::init ? "no-subnet-manager" : "port-down", side);
    }
    if (auto local = local_cause()) return *local;
    const int error = m_failure.error;
    const bool is_silence = error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
    if (is_silence && m_failure.stage == Stage::full_message) return small_only();
    if (is_silence && m_failure.stage == Stage::measure) return lossy();
    if (m_failure.stage == Stage::connect || m_failure.stage == Stage::small_message) {
      if (auto found = mismatch()) return *found;
      if (m_another_works) return scheme_only();
      if (is_silence) return unanswered();
    }
    return blame("adapter-driver-fault", m_failure.side, Confidence::possible);
  }

 private:
  std::optional<Finding> local_cause() const {
    const auto& [side, stage, step, error, status] = m_failure;
    if (stage == Stage::address || step == "rdma_bind_addr") return no_address(side);
    if (stage == Stage::gid) return wrong_gid(side, "is empty");
    if (step == "dlopen" && m_trial.scheme == Scheme::rdmacm) return no_librdmacm(side);
    if (step == "dlopen" || step == "ibv_get_device_list") return blame("provider-missing", side);
    const bool opens = is_one_of(step, {"rdma_create_event_channel", "ibv_open_device"});
    if (opens && (error == EACCES || error == EPERM)) return blame("device-permissions", side);
    if (step == "rdma_create_event_channel") return blame("kernel-module-missing", side, Confidence::likely);
    const bool limited = stacks::lockable_memory(m_nodes[side]).value_or(k_unlimited) < stacks::k_least_memlock;
    if ((error == ENOMEM || error == EPERM) && limited) return blame("memlock-limited", side);
    return std::nullopt;
  }

  std::string place(Side side) const { return fmt::format("{} of {}", m_ports[side].name(), m_nodes[side].host); }

  // The finding of that node's own check if it has one, since that knows the origin and the fix.
  Finding blame(const std::string& id, Side side, Confidence confidence = Confidence::certain) const {
    if (const Finding* known = first_where(m_checked[side], [&](const Finding& one) { return one.id == id; }))
      return *known;
    const Rule& rule = *find_rule(id);
    const Symptom symptom{.details = {{"device", m_trial.ports[side].device},
                                      {"port", std::to_string(m_trial.ports[side].port)},
                                      {"module", "rdma_ucm"},
                                      {"peer", place(other_than(side))}}};
    const Node unknown;
    auto finding = rule.suspect(Case(m_nodes[side]), symptom);
    if (!finding) finding = rule.suspect(Case(unknown), symptom);
    finding->confidence = confidence;
    finding->hosts = {m_nodes[side].host};
    return signed_by(rule, *finding);
  }

  Finding of_both(Finding finding, std::string summary) const {
    finding.summary = std::move(summary);
    finding.scope = Scope::fabric;
    add_once(finding.hosts, m_nodes.far.host);
    return finding;
  }

  // InfiniBand is complete without IP.
  Finding no_address(Side side) const {
    Finding finding = blame("rdmacm-no-ip", side);
    if (m_ports[side]->link == Link::infiniband) finding.severity = Severity::note;
    finding.effect = m_ports[side]->link == Link::infiniband
                         ? k_without_rdma_cm
                         : "rdmacm fails, and the port reaches only peers that use their link-local GID";
    return finding;
  }

  Finding wrong_gid(Side side, const std::string& flaw) const {
    Finding finding = blame("gid-index-wrong", side);
    finding.summary = fmt::format("GID index {} on {} {}", m_trial.ports[side].gid, place(side), flaw);
    return finding;
  }

  Finding small_only() const {
    Finding finding = of_both(blame("mtu-mismatch", Side::near),
                              fmt::format("small messages pass between {} and {}, and packets of {} bytes are lost",
                                          place(Side::near), place(Side::far), m_trial.mtu));
    for (const Side side : k_sides) {
      if (const Interface* interface = stacks::interface_of(m_nodes[side], m_ports[side]))
        finding.evidence.push_back(
            {fmt::format("{} has an MTU of {}", interface->name, *interface->mtu), m_nodes[side].host});
    }
    return finding;
  }

  Finding no_librdmacm(Side side) const {
    Finding finding = blame("provider-missing", side);
    if (!m_another_works) return finding;
    finding.severity = Severity::warning;
    finding.summary = "librdmacm is missing";
    finding.effect = k_without_rdma_cm;
    finding.fix = {install(m_nodes[side].system, {"librdmacm1", "librdmacm", "librdmacm1"})};
    return finding;
  }

  Finding no_path(const std::string& what, Fix fix) const {
    Finding finding = of_both(blame("peer-unreachable", Side::near),
                              fmt::format("{} and {} {}", place(Side::near), place(Side::far), what));
    finding.fix = std::move(fix);
    return finding;
  }

  Finding lossy() const {
    return no_path(
        "connect, but lose packets under load",
        {ByHand{
            "look for errors on the cables and, on Ethernet, see that all switches have flow control (PFC or ECN)"}});
  }

  Finding scheme_only() const {
    const bool by_address = m_trial.scheme == Scheme::rdmacm;
    Finding finding = no_path(fmt::format("reach each other, but not with {}", name_of(m_trial.scheme)),
                              {ByHand{by_address ? fmt::format("see that the addresses {} and {} reach each other",
                                                               m_trial.ports.near.address, m_trial.ports.far.address)
                                                 : "ping again; if other trials fail then, the link loses packets"}});
    finding.severity = Severity::warning;
    finding.effect = by_address ? k_without_rdma_cm : "a stack that connects in this way fails";
    return finding;
  }

  // A card that does RoCE itself passes by its host's firewall.
  Finding unanswered() const {
    const std::string what = "do not reach each other, although TCP works between the hosts";
    if (m_ports.near->link != Link::ethernet)
      return no_path(what, {ByHand{"as root, see that both ports are cabled to one fabric, and find the bad link",
                                   "iblinkinfo; ibqueryerrors"}});
    if (hardware_of(*m_ports.near.adapter).provider == "rxe" || hardware_of(*m_ports.far.adapter).provider == "rxe")
      return no_path(
          what, {ByHand{"as root, open UDP port 4791 on both nodes; this lists a node's rules", "nft list ruleset"}});
    return no_path(
        what, {ByHand{fmt::format("see that the switches put both ports in one VLAN or route between them, and pass {}",
                                  is_iwarp(*m_ports.near.adapter) ? "TCP" : "UDP port 4791")}});
  }

  // GIDs of different kinds cannot talk. The end that departs from its best one is at fault.
  std::optional<Finding> gid_mismatch() const {
    const auto gid = [&](Side side) { return stacks::gid_at(*m_ports[side].port, m_trial.ports[side].gid); };
    if (gid(Side::near) == nullptr || gid(Side::far) == nullptr || m_trial.scheme == Scheme::rdmacm)
      return std::nullopt;
    const auto kind = [](const Gid& one) {
      return std::tuple(one.address().is_link_local(), one.address().is_ipv4(), one.roce_version);
    };
    for (const Side side : k_sides) {
      if (kind(*gid(side)) != kind(*stacks::best_gid(m_nodes[side], *m_ports[side].port)))
        return wrong_gid(side, fmt::format("({}) does not reach {}", gid(side)->address().text(),
                                           gid(other_than(side))->address().text()));
    }
    if (kind(*gid(Side::near)) == kind(*gid(Side::far))) return std::nullopt;
    return of_both(blame("gid-index-wrong", Side::near),
                   fmt::format("the best GIDs of {} and {} differ in RoCE version or address family", place(Side::near),
                               place(Side::far)));
  }

  Finding other_network() const {
    const auto described = [&](Side side) {
      const Strings addresses = addresses_of(m_nodes[side], *m_ports[side].port).value_or(Strings{});
      return Evidence{std::string(trim(fmt::format("{} is on {} {}", m_ports[side].name(), m_ports[side].network(),
                                                   join(addresses)))),
                      m_nodes[side].host};
    };
    // RoCE v2 may be routed, so two subnets alone prove nothing.
    Finding finding = of_both(blame("wrong-device-selected", Side::near, Confidence::likely),
                              fmt::format("{} and {} are on different networks", place(Side::near), place(Side::far)));
    finding.evidence = {described(Side::near), described(Side::far)};
    finding.fix = {ByHand{"give both ports addresses in one subnet, or a route to each other"}};
    finding.confirm = "ibdoctor ping --all-ports " + shell_word(m_nodes.far.host);
    for (const Side side : {Side::far, Side::near}) {
      for (const PortRef port : filter(ports_of(m_nodes[side]), std::mem_fn(&PortRef::active))) {
        BySide<PortRef> better = m_ports;
        better[side] = port;
        if (stacks::share_a_subnet(m_nodes, better) != true) continue;
        finding.hosts = {m_nodes[side].host};
        finding.scope = Scope::job;
        finding.fix = {ByHand{fmt::format("use {} on {}", port.name(), m_nodes[side].host)}};
        return finding;
      }
    }
    return finding;
  }

  std::optional<Finding> mismatch() const {
    if (m_ports.near.network() != m_ports.far.network()) return other_network();
    if (!stacks::common_partition(m_ports))
      return of_both(blame("pkey-mismatch", Side::near),
                     fmt::format("{} and {} share no partition in which one is a full member", place(Side::near),
                                 place(Side::far)));
    if (m_ports.near->link == Link::ethernet) {
      for (const Side side : k_sides) {
        if (m_trial.ports[side].address.empty()) return no_address(side);
      }
      if (auto found = gid_mismatch()) return found;
    }
    return !m_another_works && stacks::share_a_subnet(m_nodes, m_ports) == false ? std::optional(other_network())
                                                                                 : std::nullopt;
  }

  const BySide<Node>& m_nodes;
  const BySide<Findings>& m_checked;
  const Trial& m_trial;
  const Failure& m_failure;
  BySide<PortRef> m_ports;
  bool m_another_works;  // between the same ports
};

std::string open_mpi_on(Scheme scheme, PortRef port) {
  if (scheme == Scheme::rdmacm)
    return is_iwarp(*port.adapter) ? ""
                                   : "from Open MPI 2.0, openib uses it only if its first receive queue is per peer";
  if (port->link == Link::ethernet) return "Open MPI's openib refuses it on Ethernet";
  return scheme == Scheme::oob ? "Open MPI's openib has it only before 1.7" : "";
}

void add_cause(Findings& findings, const Finding& cause, const Evidence& evidence) {
  Finding* same = first_where(
      findings, [&](const Finding& one) { return one.summary == cause.summary && one.hosts == cause.hosts; });
  (same != nullptr ? *same : findings.emplace_back(cause)).evidence.push_back(evidence);
}

// Of a node's own findings, those that a ping is about.
bool bears_on_ping(const Finding& finding, const Node& node) {
  if (finding.severity == Severity::note) return stacks::best_ports(node).empty();
  return is_one_of(finding.id, {"memlock-limited", "port-errors", "link-degraded", "pcie-degraded"}) ||
         stacks::best_ports(node).empty();
}

void conclude_ping(const Ping& ping, Report& report) {
  const auto working = filter(ping.trials, [](const Trial& trial) { return !trial.failure; });
  Strings schemes;
  for (const Trial& trial : working) {
    add_once(report.verdict.ports, trial.ports.near.name());
    add_once(schemes, name_of(trial.scheme));
  }
  const std::string hosts = fmt::format("between {} and {}", ping.nodes.near.host, ping.nodes.far.host);
  report.verdict.transport = !working.empty()    ? Transport::rdma
                             : ping.lost.empty() ? Transport::fails
                                                 : Transport::unknown;
  report.conclusion = !working.empty()    ? fmt::format("RDMA works {}, with {}{}.", hosts, in_words(schemes),
                                                     working.size() < ping.trials.size() ? "; other trials failed" : "")
                      : ping.lost.empty() ? fmt::format("RDMA does not work {}.", hosts)
                                          : fmt::format("unknown, since the test {} could not be finished.", hosts);
}

}  // namespace

Report judge_ping(Ping& ping, const Strings& ignored) {
  Report report{.host = ping.nodes.near.host, .context = {"ping to " + ping.nodes.far.host}};
  if (!ping.lost.empty())
    report.findings = {node_unreachable::finding(ping.nodes.far.host, ping.lost, ping.far_end_absent)};
  BySide<Findings> checked;
  for (const Side side : k_sides) {
    checked[side] = check_all(Case(ping.nodes[side]));
    append(report.findings,
           filter(checked[side], [&](const Finding& finding) { return bears_on_ping(finding, ping.nodes[side]); }));
  }
  for (Trial& trial : ping.trials) {
    const auto near = find_port(ping.nodes.near, trial.ports.near.name());
    const auto far = find_port(ping.nodes.far, trial.ports.far.name());
    if (!near || !far) continue;
    if (!trial.failure) {
      trial.remark = open_mpi_on(trial.scheme, *near);
      continue;
    }
    add_cause(
        report.findings, Inquest(ping, checked, trial, {*near, *far}).cause(),
        {fmt::format("{}: {}", name_of(trial.scheme), trial.failure->text()), ping.nodes[trial.failure->side].host});
  }
  conclude_ping(ping, report);
  settle(report, ignored);
  return report;
}

}  // namespace ibdoctor::rules
