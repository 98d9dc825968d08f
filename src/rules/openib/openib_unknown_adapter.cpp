#include "rules/advice.hpp"

namespace ibdoctor::rules::openib_unknown_adapter {
namespace {

constexpr std::string_view k_page = R"(
Open MPI's openib looks each adapter up, by vendor and part number, in `mca-btl-openib-device-params.ini`. A card that
is newer than the release is not there, and gets cautious defaults. The job usually runs, more slowly than it could.
If UCX carries the traffic, the message is only noise from a component that is not in use.
)";

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  return suspicion(
      fmt::format("this Open MPI is older than {}, and has no settings for it", device_in(symptom)),
      "openib uses defaults that may be slow",
      {ByHand{"use an Open MPI that was built with UCX, and run it with", "--mca pml ucx --mca btl ^openib"},
       ByHand{"or add the card's part number to its family in share/openmpi/mca-btl-openib-device-params.ini"}},
      check_in_job(at));
}

}  // namespace

extern const Rule k_rule{
    "openib-unknown-adapter", Scope::job, "openib has no parameters for this adapter", k_page, nullptr, suspect};

}  // namespace ibdoctor::rules::openib_unknown_adapter
