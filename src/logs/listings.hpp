#pragma once

#include "model/symptom.hpp"

namespace ibdoctor::logs {

// What the components in a pasted ompi_info or ucx_info -d show by their absence.
std::vector<Symptom> lacks_in(const std::map<std::string, Evidence>& components);

}  // namespace ibdoctor::logs
