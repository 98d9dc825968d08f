#include "util/time.hpp"

#include <array>
#include <chrono>
#include <ctime>

#include <fmt/format.h>

#include "util/lists.hpp"
#include "util/text.hpp"

namespace ibdoctor {
namespace {

using Split = std::tm* (*)(const std::time_t*, std::tm*);

std::tm parts_of(double time, Split split_up) {
  constexpr double k_year_9999 = 2.5e11;
  const auto seconds = static_cast<std::time_t>(std::clamp(time, 0.0, k_year_9999));
  std::tm parts{};
  split_up(&seconds, &parts);
  return parts;
}

std::string formatted(const std::tm& parts, const char* format) {
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::optional<double> length_of(std::string_view text) {
  constexpr auto k_units = std::to_array<std::pair<std::string_view, double>>({{"seconds", 1},
                                                                               {"minutes", 60},
                                                                               {"hours", k_seconds_per_hour},
                                                                               {"days", k_seconds_per_day},
                                                                               {"weeks", 7 * k_seconds_per_day}});
  const auto count = leading_decimal(text);
  const std::string_view unit = trim(cut(text, " ago").first, "0123456789. ");
  const auto* known = first_where(k_units, [&](const auto& one) { return one.first.starts_with(unit); });
  return count && !unit.empty() && known != nullptr ? std::optional(*count * known->second) : std::nullopt;
}

}  // namespace

double time_now() {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  return std::chrono::duration<double>(now.time_since_epoch()).count();
}

std::string local_time(double time) {
  return formatted(parts_of(time, localtime_r), "%F %T");
}

std::string utc_time(double time) {
  return formatted(parts_of(time, gmtime_r), "%FT%TZ");
}

std::string period_text(const Period& period) {
  const std::string from = local_time(period.from);
  const std::string to = local_time(period.to);
  const auto [day, clock] = cut(to, " ");
  return from == to ? from : fmt::format("{} to {}", from, from.starts_with(day) ? clock : to);
}

std::string duration_text(double seconds) {
  if (seconds < 2) return fmt::format("{:.1f} s", seconds);
  if (seconds < 120) return fmt::format("{:.0f} s", seconds);
  if (seconds < 2 * k_seconds_per_hour) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds < 2 * k_seconds_per_day) return fmt::format("{:.1f} h", seconds / k_seconds_per_hour);
  return fmt::format("{:.1f} days", seconds / k_seconds_per_day);
}

std::optional<double> parse_time(std::string_view text, double now) {
  const std::string words = lower(trim(text));
  if (const auto length = length_of(words)) return now - *length;
  std::tm midnight = parts_of(now, localtime_r);
  midnight.tm_hour = midnight.tm_min = midnight.tm_sec = 0;
  midnight.tm_isdst = -1;
  if (words == "yesterday") --midnight.tm_mday;
  if (is_one_of(words, {"today", "yesterday"})) return std::mktime(&midnight);
  for (const char* format : {"%F", "%F %R", "%F %T", "%Ft%R", "%Ft%T", "%Ft%Tz", "%R", "%T"}) {
    std::tm parts = midnight;
    const char* rest = strptime(words.c_str(), format, &parts);
    if (rest != nullptr && *rest == '\0') return words.ends_with('z') ? timegm(&parts) : std::mktime(&parts);
  }
  return std::nullopt;
}

}  // namespace ibdoctor
