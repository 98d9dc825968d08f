#include "model/decode.hpp"

namespace ibdoctor::codec {
namespace {

constexpr size_t k_deepest_nesting = 32;

// Takes the events of the library's parser.
class Filler {
 public:
  Filler(Slot top, size_t most_values) : m_top(top), m_most_values(most_values) {}

  bool null() { return take(nullptr); }
  bool boolean(bool value) { return take(value); }
  bool number_integer(std::int64_t value) { return take(value); }
  bool number_unsigned(std::uint64_t value) { return take(value); }
  bool number_float(double value, const std::string& /*text*/) { return take(value); }
  bool string(const std::string& value) { return take(std::string_view(value)); }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool start_object(size_t /*size*/) { return open(Shape::object); }
  bool start_array(size_t /*size*/) { return open(Shape::list); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    if (++m_levels.at(m_depth).members > k_most_members)
      throw Error("an object has more than {} members", k_most_members);
    m_levels.at(m_depth).key = name;
    return true;
  }

  [[noreturn]] static bool parse_error(size_t /*position*/, const std::string& /*token*/, const std::exception& error) {
    throw Error("{}", cut(error.what(), "] ").second);
  }

  const std::string& last_key() const { return m_levels.at(m_depth).key; }

 private:
  struct Level {
    Slot slot;
    std::string key;
    size_t members = 0;
  };

  Slot next() {
    if (++m_values > m_most_values) throw Error("it holds more than {} values", m_most_values);
    if (m_depth == 0) return m_top;
    const Level& level = m_levels.at(m_depth);
    return level.slot.target != nullptr ? level.slot.kind->part(level.slot.target, level.key) : Slot{};
  }

  bool take(const Scalar& scalar) {
    if (const Slot slot = next(); slot.target != nullptr) slot.kind->take(slot.target, scalar);
    return true;
  }

  bool open(Shape shape) {
    if (m_depth == k_deepest_nesting) throw Error("nested deeper than {} levels", k_deepest_nesting);
    const Slot slot = next();
    Level& level = m_levels.at(m_depth + 1);
    level.slot = slot.target != nullptr ? slot.kind->open(slot.target, shape) : Slot{};
    level.members = 0;
    if (shape == Shape::list) level.key = last_key();
    ++m_depth;
    return true;
  }

  bool close() {
    --m_depth;
    return true;
  }

  Slot m_top;
  size_t m_most_values;
  std::array<Level, k_deepest_nesting + 1> m_levels;
  size_t m_depth = 0;
  size_t m_values = 0;
};

struct WrongType : std::exception {};

struct Heading {
  int schema = 0;
};
IBDOCTOR_STORED(Heading, schema)

}  // namespace

void fill(std::string_view text, Slot slot, size_t most_values) {
  Filler filler(slot, most_values);
  try {
    Json::sax_parse(text, &filler);
  } catch (const WrongType&) {
    throw Error("the value of \"{}\" has the wrong type", filler.last_key());
  }
}

void refuse_type() {
  throw WrongType();
}

std::string_view text_in(const Scalar& scalar) {
  const auto* text = std::get_if<std::string_view>(&scalar);
  if (text == nullptr) refuse_type();
  return *text;
}

int schema_of(std::string_view text) {
  return decode<Heading>(text).schema;
}

}  // namespace ibdoctor::codec
