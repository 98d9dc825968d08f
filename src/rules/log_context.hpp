#pragma once

#include "model/symptom.hpp"

namespace ibdoctor::rules {

// What each message is worth beside the others of its log: the echo of a failure loses its causes, a warning that
// did the job no harm becomes a note, and a note that tells why the job used TCP becomes a warning.
std::vector<Symptom> in_context(std::vector<Symptom> symptoms);

}  // namespace ibdoctor::rules
