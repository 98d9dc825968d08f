#include "rules/rule.hpp"

namespace ibdoctor::rules::fabric_not_judged {
namespace {

constexpr std::string_view k_page = R"(
AWS EFA, HPE Slingshot, Cisco usNIC and Azure MANA are reached through libraries of their own and follow other rules.
ibdoctor recognises them and says nothing about their health. On a node that has nothing else, the verdict is
`unknown`. This is always a note.
)";

Findings check(const Case& at) {
  const Strings fabrics = stacks::foreign_fabrics(at.node);
  if (fabrics.empty()) return {};
  return {{.severity = Severity::note,
           .summary = fmt::format("this node has {}, which ibdoctor does not judge", in_words(fabrics)),
           .evidence = {{"its devices are listed",
                         at.node.other_fabrics.empty() ? "/sys/class/infiniband" : "/sys/class/cxi"}},
           .fix = {ByHand{"see what libfabric finds", "fi_info"}}}};
}

}  // namespace

extern const Rule k_rule{"fabric-not-judged", Scope::node, "The node's fabric is neither InfiniBand nor RoCE", k_page,
                         check};

}  // namespace ibdoctor::rules::fabric_not_judged
