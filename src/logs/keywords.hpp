#pragma once

#include <string_view>

#include "util/text.hpp"

namespace ibdoctor::logs {

// Lower-case words or short phrases, one of which is in any text that the regular expression matches. They are chosen
// to be rare in a program's ordinary output. Empty if the expression can match without any word of three characters.
Strings keywords_of(std::string_view expression);

}  // namespace ibdoctor::logs
