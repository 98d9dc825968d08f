#pragma once

#include <variant>

#include "model/codec.hpp"

// Fills plain structs from JSON while it is parsed. Building a document first would take three times as long.
namespace ibdoctor::codec {

using Scalar = std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string_view>;
enum class Shape { object, list };

// An empty object of two bytes becomes a struct of hundreds.
inline constexpr size_t k_most_values = 1'000'000;

// The place for one JSON value. Without a target, the value is skipped.
struct Slot {
  struct Kind {
    void (*take)(void* target, const Scalar& scalar);
    // Gives the slot that is asked for the parts.
    Slot (*open)(void* target, Shape shape);
    // For an element of a list, the key is the one under which that list stands.
    Slot (*part)(void* target, std::string_view key);
  };

  void* target = nullptr;
  const Kind* kind = nullptr;
};

// Throws an Error for bad syntax, a value of the wrong type, and a text beyond the limits of size and nesting.
void fill(std::string_view text, Slot slot, size_t most_values);
[[noreturn]] void refuse_type();
std::string_view text_in(const Scalar& scalar);

template <typename Reader>
inline constexpr Slot::Kind k_kind{Reader::take, Reader::open, Reader::part};

template <typename Value>
struct Reader;

template <typename Value>
Slot slot_of(Value& value) {
  return {&value, &k_kind<Reader<Value>>};
}

template <typename Number>
Number number_in(const Scalar& scalar) {
  return std::visit(
      []<typename Held>(const Held& held) -> Number {
        if constexpr (!std::is_arithmetic_v<Held> || std::same_as<Held, bool> != std::same_as<Number, bool>) {
          refuse_type();
        } else {
          using Range = std::numeric_limits<Number>;
          const auto wide = static_cast<long double>(held);
          if (wide < static_cast<long double>(Range::lowest()) || wide > static_cast<long double>(Range::max()))
            throw Error("{} is out of range", held);
          return static_cast<Number>(held);
        }
      },
      scalar);
}

// A list that stands for several entries of a map: the values of one key of a multimap, or the map's further objects.
template <Map Value>
struct Entries {
  static Slot add(Value& map, std::string_view key) {
    if constexpr (std::same_as<typename Value::key_type, int>) {
      const auto number = leading_number<int>(key);
      if (!number) throw Error("'{}' is no number", key);
      return slot_of(map[*number]);
    } else {
      return slot_of(map.emplace_hint(map.end(), restore_bytes(key), typename Value::mapped_type{})->second);
    }
  }

  static void take(void* target, const Scalar& scalar) {
    if (Multimap<Value>) refuse_type();
    const Slot slot = add(*static_cast<Value*>(target), k_more_members);
    slot.kind->take(slot.target, scalar);
  }

  static Slot open(void* target, Shape shape) {
    if (shape != Shape::list) refuse_type();
    return {target, &k_kind<Entries>};
  }

  static Slot part(void* target, std::string_view key) {
    Value& map = *static_cast<Value*>(target);
    return key == k_more_members ? slot_of(map) : add(map, key);
  }
};

template <typename Value>
struct Reader {
  static constexpr bool k_is_scalar = !std::is_class_v<Value> || std::same_as<Value, std::string>;

  static void take(void* target, const Scalar& scalar) {
    [[maybe_unused]] Value& value = *static_cast<Value*>(target);
    if constexpr (std::same_as<Value, std::uint64_t>) {
      value = scalar == Scalar(k_unlimited_word) ? k_unlimited : number_in<Value>(scalar);
    } else if constexpr (std::same_as<Value, std::string>) {
      value = restore_bytes(text_in(scalar));
    } else if constexpr (std::is_arithmetic_v<Value>) {
      value = number_in<Value>(scalar);
    } else if constexpr (NamedEnum<Value>) {
      const auto known = from_name<Value>(text_in(scalar));
      if (!known) throw Error("unknown value \"{}\"", text_in(scalar));
      value = *known;
    } else if constexpr (Optional<Value>) {
      if (scalar.index() != 0) Reader<typename Value::value_type>::take(&value.emplace(), scalar);
    } else {
      refuse_type();
    }
  }

  static Slot open(void* target, Shape shape) {
    Value& value = *static_cast<Value*>(target);
    if constexpr (Optional<Value>) {
      return Reader<typename Value::value_type>::open(&value.emplace(), shape);
    } else {
      if (k_is_scalar || List<Value> != (shape == Shape::list)) refuse_type();
      return slot_of(value);
    }
  }

  static Slot part(void* target, [[maybe_unused]] std::string_view key) {
    [[maybe_unused]] Value& value = *static_cast<Value*>(target);
    Slot slot;
    if constexpr (List<Value>) {
      slot = slot_of(value.emplace_back());
    } else if constexpr (Map<Value>) {
      const bool is_list = Multimap<Value> || key == k_more_members;
      slot = is_list ? Slot{target, &k_kind<Entries<Value>>} : Entries<Value>::add(value, key);
    } else if constexpr (!k_is_scalar && !Optional<Value>) {
      for_members(value, [&](std::string_view name, auto& member) {
        if (name == key) slot = slot_of(member);
      });
    }
    return slot;
  }
};

// A member that is missing keeps its default, so that older files open.
template <typename Value>
Value decode(std::string_view text, size_t most_values = k_most_values) {
  Value value;
  fill(text, slot_of(value), most_values);
  return value;
}

// The `schema` of a document; 0 if it has none.
int schema_of(std::string_view text);

// For a stored format. A document of a schema beyond `newest` may hold anything, and gives only its `schema`.
template <typename Document>
Document decode_up_to(int newest, std::string_view text, size_t most_values = k_most_values) try {
  return decode<Document>(text, most_values);
} catch (const Error&) {
  const int schema = schema_of(text);
  if (schema <= newest) throw;
  return {.schema = schema};
}

}  // namespace ibdoctor::codec
