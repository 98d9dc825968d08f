#include <fmt/format.h>

#include "advice/links.hpp"
#include "ports/slots.hpp"
#include "rules/rule.hpp"

namespace ibdoctor::rules::pcie_degraded {
namespace {

constexpr std::string_view k_page = R"(
The card trained at fewer lanes or a lower PCIe generation than it supports. That is a warning when the slot then
carries less than the port's rate. Lost lanes that cost nothing yet are a note. A newer card in an older slot that is
still fast enough, and a virtual function, are not reported. The two links of a Socket Direct card are added up.
)";

using ports::is_known;
using ports::payload_gbps;

Finding narrow(const std::string& device) {
  return suspicion(fmt::format("the PCIe link of {} is below what the card can do", device),
                   "the slot, not the cable, limits the bandwidth", advice::reseat_card(),
                   "ibdoctor check, on that node");
}

Findings check(const Assessment& node) {
  Findings findings;
  Strings done;
  for (const PortRef port : node.ports.fabric) {
    const auto& pci = port.adapter->pci;
    if (!pci || pci->virtual_function || !is_known(pci->current) || !is_known(pci->capable) ||
        contains(done, port.adapter->name))
      continue;
    const double carried = payload_gbps(node.host, *port.adapter);
    const double own = payload_gbps(pci->current);
    const bool is_weakest = own == carried || own <= carried - own;
    const bool limits = is_weakest && own < payload_gbps(pci->capable) && carried < 0.95 * port->gbps.value_or(0);
    if (!limits && pci->current.lanes >= pci->capable.lanes) continue;
    done.push_back(port.adapter->name);
    Finding& finding = findings.emplace_back(narrow(port.adapter->name));
    finding.severity = limits ? Severity::warning : Severity::note;
    finding.confidence = Confidence::certain;
    finding.evidence = {{fmt::format("x{} at {} GT/s, of x{} at {} GT/s", *pci->current.lanes,
                                     *pci->current.gigatransfers, *pci->capable.lanes, *pci->capable.gigatransfers),
                         port.adapter->source + "/device/current_link_width"}};
    finding.effect = limits ? fmt::format("the slot carries {:.0f} of the port's {} Gb/s", carried, *port->gbps)
                            : "none yet: the slot still carries the port's rate";
  }
  return findings;
}

std::optional<Finding> suspect(const Assessment& /*node*/, const Symptom& symptom) {
  return narrow(symptom.device());
}

}  // namespace

extern const Rule k_rule{
    .id = "pcie-degraded",
    .title = "The adapter's PCIe link is below what it can do",
    .page = k_page,
    .scope = Scope::node,
    .layer = Layer::performance,
    .shown_by = {Command::ping},
    .depends_on = {Topic::rate},
    .check = check,
    .suspect = suspect,
    .events = {{"pcie-link-below-capability", Odds::always}},
};

}  // namespace ibdoctor::rules::pcie_degraded
