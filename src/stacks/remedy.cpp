#include "stacks/remedy.hpp"

#include <bit>

#include "stacks/predict.hpp"

namespace ibdoctor::stacks {
namespace {

constexpr size_t k_most_edits = 6;

// No value restores the default.
struct Edit {
  std::string name;
  std::optional<std::string> value;
};

// UCX_NET_DEVICES is a choice of transport when it names only IP interfaces.
bool restricts_transport(const Decision& decision) {
  const bool names_interfaces = decision.setting && decision.setting->name == "UCX_NET_DEVICES" &&
                                !has(decision.setting->value, ":") &&
                                hardware_of(Adapter{.name = decision.setting->value}).prefix.empty();
  return decision.setting && (decision.reason == Reason::excluded || names_interfaces);
}

// Behind one restriction there may be another that the model never came to.
std::vector<Edit> possible_edits(const Node& node, const Settings& settings, const Verdict& verdict) {
  std::vector<Edit> edits;
  const Stack* open_mpi = node.stack(StackKind::open_mpi);
  if (open_mpi != nullptr && open_mpi->built_with("pml:ucx")) edits.push_back({"pml", "ucx"});
  std::vector<Decision> decisions = verdict.decisions;
  decisions.push_back({.reason = Reason::excluded, .setting = settings.find("UCX_TLS")});
  decisions.push_back({.setting = settings.find("UCX_NET_DEVICES")});
  for (const Decision& decision : filter(decisions, restricts_transport)) {
    if (named(edits, decision.setting->name) == nullptr && edits.size() < k_most_edits)
      edits.push_back({decision.setting->name, std::nullopt});
  }
  return edits;
}

}  // namespace

std::optional<Remedy> find_remedy(const Node& node, const Settings& settings, const Verdict& verdict) {
  const std::vector<Edit> edits = possible_edits(node, settings, verdict);
  std::vector<unsigned> subsets;
  for (unsigned subset = 1; subset < 1U << edits.size(); ++subset) subsets.push_back(subset);
  std::ranges::stable_sort(subsets, {}, [](unsigned subset) { return std::popcount(subset); });
  for (const unsigned subset : subsets) {
    Settings trial = settings;
    Remedy remedy;
    for (size_t index = 0; index < edits.size(); ++index) {
      if ((subset >> index & 1U) == 0) continue;
      const auto& [name, value] = edits[index];
      const auto current = settings.find(name);
      if (current) remedy.culprits.push_back(*current);
      append(remedy.fix, current ? change(*current, value) : Fix{set(name, *value)});
      trial.replace(name, value.value_or(""));
    }
    if (predict(node, trial).on_rdma()) return remedy;
  }
  return std::nullopt;
}

}  // namespace ibdoctor::stacks
