#pragma once

#include <optional>
#include <string>
#include <string_view>

// A time is a number of seconds since 1970.
namespace ibdoctor {

inline constexpr double k_seconds_per_hour = 3600;
inline constexpr double k_seconds_per_day = 24 * k_seconds_per_hour;

struct Period {
  double from = 0;
  double to = 0;
};

// To the millisecond.
double time_now();

// "2026-03-01 14:05:09", in the local zone.
std::string local_time(double time);
// "2026-03-01T13:05:09Z".
std::string utc_time(double time);
// "2026-03-01 14:05:09 to 14:10:09".
std::string period_text(const Period& period);
// "12 s", "5 min", "3.5 h", "2.0 days".
std::string duration_text(double seconds);

// Reads "90m", "2 days ago", "today", "yesterday", "14:05", "2026-03-01", "2026-03-01 14:05" and "...T14:05:09Z".
std::optional<double> parse_time(std::string_view text, double now);

}  // namespace ibdoctor
