#include "rules/advice.hpp"

namespace ibdoctor::rules::not_rdma {
namespace {

constexpr std::string_view k_page = R"(
The log shows a time limit, an out-of-memory kill, a crash in the program itself, or a fault in how it was launched.
Errors about lost connections that come after it are the other ranks noticing.

It is always a note. It is left out when an RDMA fault came first, since a crash is then likely to follow from that.
)";

std::optional<Finding> suspect(const Case& /*at*/, const Symptom& symptom) {
  return Finding{.severity = Severity::note,
                 .confidence = Confidence::possible,
                 .summary = "not an RDMA fault: " + symptom.meaning};
}

}  // namespace

extern const Rule k_rule{"not-rdma", Scope::job, "The job ended for a reason other than RDMA",
                         k_page,     nullptr,    suspect};

}  // namespace ibdoctor::rules::not_rdma
