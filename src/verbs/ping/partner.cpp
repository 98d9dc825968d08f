#include "verbs/ping/partner.hpp"

#include <csignal>

#include "util/error.hpp"

namespace ibdoctor::verbs {
namespace {

// A note is its kind, its length in eight hexadecimal digits, and its text.
constexpr char k_done = 'D';
constexpr char k_failed = 'F';
constexpr char k_gave_way = 'G';
constexpr size_t k_note_header = 9;
constexpr size_t k_longest_note = 8U << 20U;
constexpr std::chrono::seconds k_partner_patience{30};
// A call that is stuck in a driver has no deadline of its own. This also covers what is freed between two steps.
constexpr unsigned k_watchdog_seconds = 90;

struct OtherEndFailed {};

[[noreturn]] void refuse_note() {
  throw Error("it sent something that is not this version's protocol");
}

Failure failure_in(const std::string& text, Side side, Stage stage) {
  const auto lines = lines_of(text);
  if (lines.size() != 3) refuse_note();
  return {side, stage, std::string(lines[0]), leading_number<int>(lines[2]).value_or(0), std::string(lines[1])};
}

}  // namespace

void fail(std::string step, int error, std::string status) {
  throw Failure{.step = std::move(step), .error = error, .status = std::move(status)};
}

void require_success(int result, const char* call) {
  if (result != 0) fail(call, result > 0 ? result : errno);
}

Partner::Partner(sys::Socket socket, Side side) : m_socket(std::move(socket)), m_side(side) {
  std::signal(SIGALRM, [](int) {
    sys::write_all(STDERR_FILENO, "ibdoctor: a call into this node's RDMA driver has hung; dmesg may say why\n");
    _exit(k_could_not_run);
  });
}

Partner::~Partner() {
  alarm(0);
}

std::string Partner::together(Stage stage, const std::function<std::string()>& part) {
  alarm(k_watchdog_seconds);
  Note own{k_gave_way, ""};
  try {
    own = {k_done, part()};
  } catch (const Failure& failure) {
    own = {k_failed, fmt::format("{}\n{}\n{}", failure.step, failure.status, failure.error)};
  } catch (const OtherEndFailed&) {
    own.kind = k_gave_way;
  }
  // One at a time, or two long notes would each wait for the other to be read.
  if (leads()) send(own);
  if (!leads() && own.kind != k_done) send(own);
  const Note other = receive();
  if (!leads() && own.kind == k_done) send(own);

  std::vector<Failure> failures;
  for (const Side side : k_sides) {
    const Note& note = side == m_side ? own : other;
    if (note.kind == k_failed) failures.push_back(failure_in(note.text, side, stage));
  }
  // Silence at one end is the result of an error at the other.
  if (!failures.empty())
    throw Failure(failures.front().error == ETIMEDOUT && failures.back().error != ETIMEDOUT ? failures.back()
                                                                                            : failures.front());
  if (own.kind != k_done || other.kind != k_done) refuse_note();
  return other.text;
}

bool Partner::has_finished() const {
  const auto next = m_socket.peek();
  if (next && next != k_done) throw OtherEndFailed{};
  return next.has_value();
}

void Partner::send(const Note& note) const {
  m_socket.send(fmt::format("{}{:08x}{}", note.kind, note.text.size(), note.text), Clock::now() + k_partner_patience);
}

Partner::Note Partner::receive() const {
  const Deadline deadline = Clock::now() + k_partner_patience;
  std::string header(k_note_header, '\0');
  m_socket.receive(header, deadline);
  const auto size = leading_number(header.substr(1), 16);
  if (!size || *size > k_longest_note) refuse_note();
  Note note{header[0], std::string(*size, '\0')};
  m_socket.receive(note.text, deadline);
  return note;
}

std::vector<std::uint64_t> numbers_in(std::string_view text, size_t count) {
  const Strings words = split(text);
  if (words.size() != count || !std::ranges::all_of(words, is_digits)) refuse_note();
  return map_to(words, [](const std::string& word) { return leading_number(word).value_or(0); });
}

}  // namespace ibdoctor::verbs
