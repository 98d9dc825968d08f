#pragma once

#include <nlohmann/json.hpp>

#include "model/process.hpp"
#include "util/error.hpp"

// Turns plain structs into JSON, and decode.hpp turns it back. IBDOCTOR_STORED, in namespace ibdoctor, lists the
// members of one.
#define IBDOCTOR_STORED(Type, ...) IBDOCTOR_MEMBERS(Type, (), __VA_ARGS__)

// These two do not compile if the list lacks a member, since a structured binding needs a name for each.
// The second first names the one member that is left out on purpose.
#define IBDOCTOR_STORED_WHOLE(Type, ...) \
  IBDOCTOR_MEMBERS(Type, ([[maybe_unused]] auto& [__VA_ARGS__] = whole;), __VA_ARGS__)
#define IBDOCTOR_STORED_WITHOUT(left_out, Type, ...) \
  IBDOCTOR_MEMBERS(Type, ([[maybe_unused]] auto& [left_out, __VA_ARGS__] = whole;), __VA_ARGS__)

#define IBDOCTOR_MEMBERS(Type, check, ...)                                                       \
  template <typename Value, typename Visit>                                                      \
    requires std::same_as<std::remove_const_t<Value>, Type>                                      \
  void for_members(Value& whole, Visit visit) {                                                  \
    IBDOCTOR_UNWRAP check NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IBDOCTOR_VISIT, __VA_ARGS__)) \
  }
#define IBDOCTOR_UNWRAP(...) __VA_ARGS__
#define IBDOCTOR_VISIT(member) visit(#member, whole.member);

namespace ibdoctor::codec {

using Json = nlohmann::ordered_json;

template <typename Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <typename Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;
template <typename Value>
concept Map = requires { typename Value::mapped_type; };
template <typename Value>
concept Multimap = std::same_as<Value, std::multimap<std::string, typename Value::mapped_type>>;

// Tools that hold JSON numbers as doubles would change the number that stands for "no limit".
inline constexpr std::string_view k_unlimited_word = "unlimited";

// The library looks each member of an object up among those before it, so an object's size is limited.
// A larger map goes on in a list of further objects, under this name.
inline constexpr size_t k_most_members = 4096;
inline constexpr const char* k_more_members = "(more)";

// JSON holds only valid UTF-8, and a path or a variable can hold any bytes. Each byte that is not valid becomes one of
// the private characters U+EF80 to U+EFFF, and back.
std::string escape_bytes(std::string_view bytes);
std::string restore_bytes(std::string_view text);

template <typename Value>
Json encode(const Value& value);

template <Map Value>
Json encode_map(const Value& map) {
  Json::array_t parts{Json::object()};
  for (const auto& [key, member] : map) {
    if (parts.back().size() == k_most_members - 1) parts.push_back(Json::object());
    Json& slot = parts.back()[escape_bytes(fmt::to_string(key))];
    if constexpr (Multimap<Value>) {
      slot.push_back(encode(member));
    } else {
      slot = encode(member);
    }
  }
  Json first = std::move(parts.front());
  parts.erase(parts.begin());
  if (!parts.empty()) first[k_more_members] = std::move(parts);
  return first;
}

template <typename Value>
Json encode(const Value& value) {
  if constexpr (std::same_as<Value, std::uint64_t>) {
    return value == k_unlimited ? Json(k_unlimited_word) : Json(value);
  } else if constexpr (std::same_as<Value, std::string>) {
    return escape_bytes(value);
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else if constexpr (NamedEnum<Value>) {
    return name_of(value);
  } else if constexpr (Optional<Value>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<Value>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(encode(element));
    return list;
  } else if constexpr (Map<Value>) {
    return encode_map(value);
  } else {
    Json object = Json::object();
    for_members(value, [&](const char* key, const auto& member) { object[key] = encode(member); });
    return object;
  }
}

inline std::string dump(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ibdoctor::codec
