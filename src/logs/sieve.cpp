#include "logs/sieve.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ibdoctor::logs {
namespace {

constexpr size_t k_longest_line = 64U << 10U;
constexpr size_t k_before_keyword = 512;
// Each keyword adds this much, so that the messages of many interleaved ranks are read to their ends.
constexpr std::uint64_t k_after_keyword = 2U << 10U;
constexpr std::uint64_t k_most_after_keyword = 1U << 20U;

bool is_line_end(char byte) {
  return byte == '\n' || byte == '\r';
}

// Blocks of a fixed size are what GCC vectorises at -O2, which makes this ten times as fast as std::count.
std::uint64_t count_lines(std::string_view text) {
  constexpr size_t k_block = 128;
  std::uint64_t count = 0;
  for (; text.size() >= k_block; text.remove_prefix(k_block)) {
    const char* block = text.data();
    std::uint8_t in_block = 0;
    for (size_t i = 0; i < k_block; ++i) in_block = static_cast<std::uint8_t>(in_block + (block[i] == '\n' ? 1 : 0));
    count += in_block;
  }
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n', end + 1)) ++count;
  return count;
}

}  // namespace

void Sieve::feed(std::string_view bytes) {
  m_buffer += bytes;
  const size_t in_bytes = bytes.find_last_of("\r\n");
  if (in_bytes != std::string_view::npos) {
    sift(m_buffer.size() - bytes.size() + in_bytes + 1);
  } else if (m_buffer.size() - m_searched > k_longest_line) {
    const size_t in_rest = std::string_view(m_buffer).substr(m_searched).rfind(' ');
    sift(in_rest == std::string_view::npos ? m_buffer.size() : m_searched + in_rest + 1);
  }
}

void Sieve::finish() {
  sift(m_buffer.size());
}

void Sieve::sift(size_t end) {
  // Where nearly every line is a known message, searching each for keywords would cost more than all the rest.
  const bool is_dense = std::exchange(m_dealt_with, 0) > (end - m_searched) * 3 / 4;
  size_t glanced = m_searched;
  while (is_dense && glanced < end) {
    const size_t start = std::exchange(glanced, end_of_line(glanced, end));
    if (glance_at(start, glanced) == Glance::unfamiliar && !m_keywords.find_all(between(start, glanced)).empty())
      want_around(start, glanced);
  }
  const size_t searched = glanced;
  for (const WordFinder::Found& found : m_keywords.find_all(between(searched, end))) {
    const size_t keyword = searched + found.end - 1;
    if (keyword < glanced) continue;
    const size_t start = start_of_line(keyword);
    glanced = end_of_line(keyword, end);
    if (glance_at(start, glanced) == Glance::unfamiliar) want_around(start, glanced);
  }
  read_wanted_lines(end);
  const size_t near_end = end - std::min(end, k_before_keyword);
  const size_t line_start = start_of_line(near_end);
  skip_to(near_end - std::min(near_end, line_start) > k_longest_line ? near_end : line_start);
  m_buffer.erase(0, m_next);
  m_searched = end - m_next;
  m_forgotten += std::exchange(m_next, 0);
}

Sieve::Glance Sieve::glance_at(size_t start, size_t end) {
  read_wanted_lines(start);
  const Glance glance = m_reader.glance(between(start, end));
  if (glance != Glance::dealt_with) return glance;
  skip_to(end);
  m_dealt_with += end - start;
  return glance;
}

void Sieve::want_around(size_t start, size_t end) {
  skip_to(start_of_line(start - std::min(start, k_before_keyword)));
  const std::uint64_t here = m_forgotten + end;
  if (here + k_after_keyword > k_read_in_full)
    m_wanted_until = std::min(std::max(m_wanted_until, here) + k_after_keyword, here + k_most_after_keyword);
}

void Sieve::read_wanted_lines(size_t end) {
  while (m_next < end && m_forgotten + m_next < m_wanted_until) {
    const size_t after = end_of_line(m_next, end);
    m_reader.read(between(m_next, after), m_line);
    if (m_buffer[after - 1] == '\n') ++m_line;
    m_next = after;
  }
}

void Sieve::skip_to(size_t offset) {
  if (offset <= m_next) return;
  m_line += count_lines(between(m_next, offset));
  m_next = offset;
}

size_t Sieve::start_of_line(size_t offset) const {
  while (offset > m_next && !is_line_end(m_buffer[offset - 1])) --offset;
  return std::max(offset, m_next);
}

// Just past the line's end.
size_t Sieve::end_of_line(size_t offset, size_t end) const {
  while (offset < end && !is_line_end(m_buffer[offset]))
    offset += std::max<size_t>(std::strcspn(&m_buffer[offset], "\r\n"), 1);
  return std::min(offset + 1, end);
}

}  // namespace ibdoctor::logs
