#include "logs/listings.hpp"

#include <fmt/format.h>

namespace ibdoctor::logs {

// People paste a part, or what grep left of it. A list counts as whole once its first and last members are there.
std::vector<Symptom> lacks_in(const std::map<std::string, Evidence>& components) {
  const auto has_any = [&](std::string_view starts) {
    return std::ranges::any_of(split(starts), [&](const std::string& start) {
      const auto next = components.lower_bound(start);
      return next != components.end() && next->first.starts_with(start);
    });
  };
  const auto lack = [&](const char* id, const char* meaning, std::vector<Cause> causes, const std::string& group) {
    const Strings names = filter(map_to(components, [](const auto& one) { return one.first; }),
                                 [&](const std::string& name) { return name.starts_with(group); });
    const Strings members = map_to(names, [&](const std::string& name) { return name.substr(group.size()); });
    return Symptom{.signature = id,
                   .meaning = meaning,
                   .causes = std::move(causes),
                   .severity = Severity::warning,
                   .first = {fmt::format("{} {}", group, join(members)), components.at(names.front()).source},
                   .count = 1};
  };
  std::vector<Symptom> symptoms;
  if (has_any("btl:self") && has_any("btl:tcp") &&
      !has_any("btl:openib btl:uct btl:ofi btl:udapl btl:usnic btl:ugni pml:ucx pml:yalla mtl: osc:ucx ucx:")) {
    symptoms.push_back(lack("ompi-info-no-rdma", "ompi_info lists no component that can use RDMA",
                            {{"built-without-rdma", has_any("pml:ob1") ? Confidence::likely : Confidence::possible}},
                            "btl:"));
  }
  if (has_any("ucx:self") && has_any("ucx:tcp") && has_any("ucx:cma") &&
      !has_any("ucx:rc ucx:ud ucx:dc ucx:srd ucx:ugni")) {
    const auto possible = [](const std::string& rule) { return Cause{rule, Confidence::possible}; };
    symptoms.push_back(lack("ucx-info-no-rdma", "ucx_info lists no RDMA transport",
                            map_to(split("built-without-rdma provider-missing no-rdma-device port-down"), possible),
                            "ucx:"));
  }
  return symptoms;
}

}  // namespace ibdoctor::logs
