#include "cluster/frames.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include "model/snapshot.hpp"
#include "sys/socket.hpp"
#include "util/error.hpp"
#include "util/lists.hpp"

// A frame is hexadecimal digits between braces: the sender (16), its number (5), their count (5), data, a CRC (8).
namespace ibdoctor::cluster {
namespace {

constexpr size_t k_sender_digits = 16;
constexpr size_t k_number_digits = 5;
constexpr size_t k_data_start = k_sender_digits + 2 * k_number_digits;
constexpr size_t k_data_bytes = 128;
constexpr size_t k_checked_digits = k_data_start + 2 * k_data_bytes;
constexpr size_t k_frame_size = k_checked_digits + 8 + 2;
constexpr size_t k_most_beginnings = 256;

const Bytef* as_bytes(std::string_view text) {
  return reinterpret_cast<const Bytef*>(text.data());
}

std::string sealed(std::string_view digits) {
  return fmt::format("{{{}{:08x}}}", digits, crc32_z(0, as_bytes(digits), digits.size()));
}

}  // namespace

Strings frames_of(std::string_view message) {
  uLongf size = compressBound(message.size());
  std::vector<Bytef> packed(size + k_data_bytes);
  if (compress(packed.data(), &size, as_bytes(message), message.size()) != Z_OK) throw Error("out of memory");
  const std::string sender = sys::random_token().substr(0, k_sender_digits);
  const size_t count = (size + k_data_bytes - 1) / k_data_bytes;
  Strings frames;
  for (size_t number = 0; number < count; ++number) {
    const auto data = std::span(packed).subspan(number * k_data_bytes, k_data_bytes);
    frames.push_back(sealed(fmt::format("{}{:05x}{:05x}{:02x}", sender, number, count, fmt::join(data, ""))) + "\n");
  }
  return frames;
}

std::string Packed::unpack() const {
  for (size_t room = size_t{1} << 16U; room <= k_largest_snapshot; room *= 4) {
    std::string text(room, '\0');
    uLongf size = room;
    const int outcome = uncompress(reinterpret_cast<Bytef*>(text.data()), &size, as_bytes(bytes), bytes.size());
    if (outcome == Z_OK) return text.substr(0, size);
    if (outcome != Z_BUF_ERROR) break;
  }
  throw Error("its answer is damaged, or larger than {}", in_bytes(k_largest_snapshot));
}

std::vector<Packed> FrameReader::take(std::string_view line) {
  line = trim(line, "\r\n");
  const size_t label_size = line.find_last_of(" \t:>]", line.find_first_of("{}")) + 1;
  const std::string label(line.substr(0, label_size));
  std::vector<Packed> whole;
  for (line.remove_prefix(label_size); !line.empty();) {
    const size_t size = std::min(
        {line.find('{', 1), line.find('}') == std::string_view::npos ? line.size() : line.find('}') + 1, line.size()});
    const std::string_view piece = line.substr(0, size);
    line.remove_prefix(size);
    if (piece.size() > 2 * k_frame_size || (!piece.starts_with('{') && !m_beginnings.contains(label))) continue;
    Strings& beginnings = m_beginnings[label];
    if (piece.starts_with('{') || piece.ends_with('}')) beginnings.emplace_back();
    if (beginnings.back().size() < k_frame_size) beginnings.back() += piece;
    if (piece.ends_with('}')) close_frame(label, whole);
    if (beginnings.size() > k_most_beginnings) beginnings.erase(beginnings.begin());
    if (beginnings.empty()) m_beginnings.erase(label);
  }
  return whole;
}

// The last piece may end a frame that began earlier, and before that, begin another. The length tells where.
void FrameReader::close_frame(const std::string& label, std::vector<Packed>& whole) {
  Strings& beginnings = m_beginnings[label];
  std::string last = std::move(beginnings.back());
  beginnings.pop_back();
  if (accept(last, label, whole)) return;
  std::string frame;
  Strings left_over;
  std::erase_if(beginnings, [&](const std::string& other) {
    const size_t lacking = k_frame_size - other.size();
    if (lacking > last.size()) return false;
    const std::string joined = other + last.substr(last.size() - lacking);
    if (joined != frame && !accept(joined, label, whole)) return false;
    frame = joined;
    if (last.size() > lacking && last.starts_with('{')) left_over.push_back(last.substr(0, last.size() - lacking));
    // A few digits may fit by chance and be another sender's, so every reading of them is kept.
    return other.size() > k_sender_digits / 2;
  });
  for (const std::string& beginning : left_over) add_once(beginnings, beginning);
}

bool FrameReader::accept(std::string_view frame, const std::string& label, std::vector<Packed>& whole) {
  if (frame.size() != k_frame_size || sealed(frame.substr(1, k_checked_digits)) != frame) return false;
  const auto number_at = [&](size_t start, size_t digits) {
    return leading_number<size_t>(frame.substr(1 + start, digits), 16).value_or(0);
  };
  const std::string sender(frame.substr(1, k_sender_digits));
  Parts& parts = m_messages[sender];
  parts.count = number_at(k_sender_digits + k_number_digits, k_number_digits);
  std::string data;
  for (size_t byte = 0; byte < k_data_bytes; ++byte) data += static_cast<char>(number_at(k_data_start + 2 * byte, 2));
  parts.by_number[number_at(k_sender_digits, k_number_digits)] = data;
  if (parts.by_number.size() < parts.count) return true;
  Packed& packed = whole.emplace_back(Packed{label});
  for (const auto& [number, part] : parts.by_number) packed.bytes += part;
  m_messages.erase(sender);
  return true;
}

}  // namespace ibdoctor::cluster
