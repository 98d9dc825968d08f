#pragma once

#include <nlohmann/json.hpp>

#include "model/process.hpp"
#include "util/error.hpp"

// Turns plain structs into JSON and back. IBDOCTOR_STORED, in namespace ibdoctor, lists the members of one.
#define IBDOCTOR_VISIT(member) visit(#member, value.member);
#define IBDOCTOR_STORED(Type, ...)                                         \
  template <typename Value, typename Visit>                                \
    requires std::same_as<std::remove_const_t<Value>, Type>                \
  void for_members(Value& value, Visit visit) {                            \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IBDOCTOR_VISIT, __VA_ARGS__)) \
  }

namespace ibdoctor::codec {

using Json = nlohmann::ordered_json;

template <typename Value>
concept Optional = std::same_as<Value, std::optional<typename Value::value_type>>;
template <typename Value>
concept List = std::same_as<Value, std::vector<typename Value::value_type>>;
template <typename Value>
concept Map = requires { typename Value::mapped_type; };
template <typename Value>
concept Plain = std::is_arithmetic_v<Value> || std::same_as<Value, std::string>;

// Tools that hold JSON numbers as doubles would change the number that stands for "no limit".
inline constexpr std::string_view k_unlimited_word = "unlimited";

template <typename Value>
Json encode(const Value& value) {
  if constexpr (std::same_as<Value, std::uint64_t>) {
    return value == k_unlimited ? Json(k_unlimited_word) : Json(value);
  } else if constexpr (Plain<Value>) {
    return value;
  } else if constexpr (NamedEnum<Value>) {
    return name_of(value);
  } else if constexpr (Optional<Value>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<Value>) {
    Json list = Json::array();
    for (const auto& element : value) list.push_back(encode(element));
    return list;
  } else {
    Json object = Json::object();
    const auto add = [&](const auto& key, const auto& member) { object[fmt::to_string(key)] = encode(member); };
    if constexpr (Map<Value>) {
      for (const auto& [key, member] : value) add(key, member);
    } else {
      for_members(value, add);
    }
    return object;
  }
}

// A member that is missing keeps its default, so that older snapshots open.
template <typename Value>
void decode(const Json& json, Value& value) {
  if constexpr (std::is_integral_v<Value>) {
    // Converting such a number is undefined.
    using Range = std::numeric_limits<Value>;
    if (json.is_number_float() &&
        (json < static_cast<double>(Range::min()) || json >= static_cast<double>(Range::max())))
      throw Error("{} is out of range", json.dump());
  }
  if constexpr (std::same_as<Value, std::uint64_t>) {
    value = json == k_unlimited_word ? k_unlimited : json.get<Value>();
  } else if constexpr (Plain<Value>) {
    json.get_to(value);
  } else if constexpr (NamedEnum<Value>) {
    const auto known = from_name<Value>(json.get_ref<const std::string&>());
    if (!known) throw Error("unknown value {}", json.dump());
    value = *known;
  } else if constexpr (Optional<Value>) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (List<Value>) {
    for (const Json& element : json.get_ref<const Json::array_t&>()) decode(element, value.emplace_back());
  } else if constexpr (Map<Value>) {
    for (const auto& [key, member] : json.get_ref<const Json::object_t&>()) {
      if constexpr (std::same_as<typename Value::key_type, int>) {
        decode(member, value[Json::parse(key).template get<int>()]);
      } else {
        decode(member, value[key]);
      }
    }
  } else {
    const auto& object = json.get_ref<const Json::object_t&>();
    for_members(value, [&](const char* key, auto& member) {
      if (const auto found = object.find(key); found != object.end()) decode(found->second, member);
    });
  }
}

inline std::string dump(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

// Throws an Error for a document beyond the limits of size and nesting, and nlohmann's exceptions for bad syntax.
Json parse(std::string_view text);

// Without the library's own code for it.
std::string_view cause_of(const std::exception& error);

}  // namespace ibdoctor::codec
