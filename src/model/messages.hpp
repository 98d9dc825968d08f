#pragma once

#include <string>
#include <string_view>

// What copies of this program on other nodes send back. Unlike the stored formats, it may change with any release.
namespace ibdoctor {

// They exist for Ping, NodeTraffic, NodeHistory, NodeFix and WatchMessage.
template <typename Value>
std::string to_message(const Value& value);
// Throws an Error if it is damaged.
template <typename Value>
Value from_message(std::string_view message);

}  // namespace ibdoctor
