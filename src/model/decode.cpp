#include "model/decode.hpp"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

namespace ibdoctor::codec {
namespace {

constexpr size_t k_deepest_nesting = 32;

// Takes the events of RapidJSON's parser, which reads several times faster than the library that writes our JSON.
class Filler {
 public:
  Filler(Slot top, size_t most_values) : m_top(top), m_most_values(most_values) {}

  // NOLINTBEGIN(readability-identifier-naming): the library's names
  bool Null() { return take(nullptr); }
  bool Bool(bool value) { return take(value); }
  bool Int(int value) { return Int64(value); }
  bool Uint(unsigned value) { return Uint64(value); }
  bool Int64(std::int64_t value) { return take(value); }
  bool Uint64(std::uint64_t value) { return take(value); }
  bool Double(double value) { return take(value); }
  bool String(const char* text, unsigned size, bool /*copy*/) { return take(std::string_view(text, size)); }
  static bool RawNumber(const char* /*text*/, unsigned /*size*/, bool /*copy*/) { return false; }
  bool StartObject() { return open(Shape::object); }
  bool StartArray() { return open(Shape::list); }
  bool EndObject(unsigned /*members*/) { return close(); }
  bool EndArray(unsigned /*elements*/) { return close(); }

  bool Key(const char* name, unsigned size, bool /*copy*/) {
    if (++m_levels.at(m_depth).members > k_most_members)
      throw Error("an object has more than {} members", k_most_members);
    m_levels.at(m_depth).key = {name, size};
    return true;
  }
  // NOLINTEND(readability-identifier-naming)

  std::string_view last_key() const { return m_levels.at(m_depth).key; }

 private:
  struct Level {
    Slot slot;
    std::string_view key;  // in the text that is parsed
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
  text = utf8_text(text, "it");
  std::string copy(text);  // strings are unescaped where they stand
  rapidjson::InsituStringStream stream(copy.data());
  try {
    constexpr unsigned k_flags = rapidjson::kParseInsituFlag | rapidjson::kParseFullPrecisionFlag;
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<k_flags>(stream, filler);
    if (result.IsError() || stream.Tell() < text.size()) {
      const size_t place = result.IsError() ? result.Offset() : stream.Tell();
      throw Error("no valid JSON at line {}: {}", std::ranges::count(text.substr(0, place), '\n') + 1,
                  place >= text.size() ? "it ends too early"
                  : result.IsError()   ? lower(trim(rapidjson::GetParseError_En(result.Code()), "."))
                                       : "a zero byte");
    }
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
