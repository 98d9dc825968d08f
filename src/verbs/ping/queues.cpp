#include "verbs/ping/queues.hpp"

#include <sys/mman.h>

namespace ibdoctor::verbs {
namespace {

constexpr unsigned k_receive_depth = 16;
constexpr unsigned k_signal_every = 16;
constexpr unsigned k_polls_between_looks = 4096;

template <typename Loaded>
const Loaded& loaded() {
  static const Loaded k_library;
  if (!k_library.error().empty()) fail("dlopen", ENOENT, k_library.error());
  return k_library;
}

Owned<char> whole_pages(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return owned(
      pages == MAP_FAILED ? nullptr : static_cast<char*>(pages), [size](char* own) { munmap(own, size); }, "mmap");
}

std::optional<ibv_wc> completion_on(ibv_cq* queue, const char* of_what) {
  ibv_wc completion;
  const int count = ibv_poll_cq(queue, 1, &completion);
  if (count == 0) return std::nullopt;
  if (count < 0) fail("ibv_poll_cq", EIO);
  if (completion.status == IBV_WC_SUCCESS) return completion;
  // A flush follows from the error that the other queue, or the other end, reports.
  const bool silence = completion.status == IBV_WC_RETRY_EXC_ERR || completion.status == IBV_WC_WR_FLUSH_ERR;
  fail(of_what, silence ? ETIMEDOUT : EIO,
       fmt::format("{} (status {})", libibverbs().wc_status_str(completion.status),
                   static_cast<int>(completion.status)));
}

}  // namespace

const Verbs& libibverbs() {
  return loaded<Verbs>();
}

const ConnectionManager& librdmacm() {
  return loaded<ConnectionManager>();
}

Queues::Queues(const Partner& partner, ibv_context* device, ibv_qp_type type, size_t box_size, const Create& create)
    : m_partner(partner), m_box_size(box_size), m_buffer(whole_pages(2 * box_size)) {
  const Verbs& verbs = libibverbs();
  const int access = IBV_ACCESS_LOCAL_WRITE | (type == IBV_QPT_RC ? IBV_ACCESS_REMOTE_WRITE : 0);
  m_domain = owned(verbs.alloc_pd(device), verbs.dealloc_pd, "ibv_alloc_pd");
  m_region = owned(verbs.reg_mr(m_domain.get(), m_buffer.get(), 2 * box_size, access), verbs.dereg_mr, "ibv_reg_mr");
  m_sent = owned(verbs.create_cq(device, k_send_depth, nullptr, nullptr, 0), verbs.destroy_cq, "ibv_create_cq");
  m_received = owned(verbs.create_cq(device, k_receive_depth, nullptr, nullptr, 0), verbs.destroy_cq, "ibv_create_cq");
  ibv_qp* pair = nullptr;
  // There is no way to ask how much a card can send inline.
  for (const unsigned most_inline : {220U, 32U, 0U}) {
    ibv_qp_init_attr wanted{};
    wanted.send_cq = m_sent.get();
    wanted.recv_cq = m_received.get();
    wanted.cap = {k_send_depth, k_receive_depth, 1, 1, most_inline};
    wanted.qp_type = type;
    m_most_inline = most_inline;
    pair = create(m_domain.get(), &wanted);
    if (pair != nullptr) break;
  }
  m_pair = owned(pair, verbs.destroy_qp, "ibv_create_qp");
}

template <typename Done>
void Queues::spin_until(Done done, const char* awaited) {
  std::optional<Deadline> deadline;
  for (unsigned polls = 1; !done(); ++polls) {
    if (polls % k_polls_between_looks != 0) continue;
    reap_sends();
    if (!deadline) {
      deadline = m_partner.deadline();
      continue;
    }
    // Asking the kernel costs more than a message takes, so only a wait that is already long does it.
    if (m_partner.deadline() - *deadline > std::chrono::milliseconds(20)) m_partner.has_finished();
    if (Clock::now() > *deadline) fail(awaited, ETIMEDOUT, "no answer");
  }
}

void Queues::expect_messages() {
  for (unsigned count = 0; count < k_receive_depth; ++count) expect_message();
}

void Queues::expect_message() {
  ibv_sge piece{reinterpret_cast<std::uintptr_t>(inbox().data()), static_cast<std::uint32_t>(m_box_size),
                m_region->lkey};
  ibv_recv_wr request{0, nullptr, &piece, 1};
  ibv_recv_wr* refused = nullptr;
  require_success(ibv_post_recv(pair(), &request, &refused), "ibv_post_recv");
}

void Queues::post(ibv_wr_opcode opcode, std::span<const char> bytes, bool last) {
  const auto has_room = [&] {
    if (m_posted - m_completed >= k_send_depth) reap_sends();
    return m_posted - m_completed < k_send_depth;
  };
  spin_until(has_room, "sending");
  ibv_sge piece{reinterpret_cast<std::uintptr_t>(bytes.data()), static_cast<std::uint32_t>(bytes.size()),
                m_region->lkey};
  m_request.wr_id = ++m_posted;
  m_request.sg_list = &piece;
  m_request.num_sge = 1;
  m_request.opcode = opcode;
  m_request.send_flags = (last || m_posted % k_signal_every == 0 ? unsigned{IBV_SEND_SIGNALED} : 0U) |
                         (bytes.size() <= m_most_inline ? unsigned{IBV_SEND_INLINE} : 0U);
  ibv_send_wr* refused = nullptr;
  const int result = ibv_post_send(pair(), &m_request, &refused);
  m_request.sg_list = nullptr;
  require_success(result, "ibv_post_send");
}

void Queues::drain() {
  const auto all_arrived = [&] {
    reap_sends();
    return m_completed == m_posted;
  };
  spin_until(all_arrived, "sending");
}

void Queues::reap_sends() {
  while (const auto completion = completion_on(m_sent.get(), "sending")) m_completed = completion->wr_id;
}

std::optional<size_t> Queues::poll_message() {
  const auto completion = completion_on(m_received.get(), "receiving");
  return completion ? std::optional(std::min<size_t>(completion->byte_len, m_box_size)) : std::nullopt;
}

size_t Queues::await_message() {
  std::optional<size_t> size;
  try {
    spin_until([&] { return (size = poll_message()).has_value(); }, "receiving");
  } catch (const Failure&) {
    reap_sends();  // if a send failed first, its status tells more than the flush
    throw;
  }
  return *size;
}

}  // namespace ibdoctor::verbs
