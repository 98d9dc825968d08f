#pragma once

#include "model/watch.hpp"
#include "report/text.hpp"

// The text of `ps`, `watch` and `history`.
namespace ibdoctor::report {

std::string as_text(const std::vector<NodeTraffic>& nodes, const Report& report, Colour colour);
std::string as_text(const WatchReport& watch, Colour colour);
std::string as_text(const HistoryReport& history, Colour colour);

// The ports' rates during the last interval, and their errors since `totals` began.
std::string rate_table(const Host& host, const std::map<std::string, Growth>& totals);

}  // namespace ibdoctor::report
