#include "rules/advice.hpp"
#include "stacks/device_settings.hpp"
#include "stacks/open_mpi/route.hpp"

namespace ibdoctor::rules::shared_memory_blocked {
namespace {

constexpr std::string_view k_page = R"(
Ranks on one node talk through files in `/dev/shm`, and copy large messages straight from each other's memory.

- A `/dev/shm` that is read-only, nearly full, or as small as Docker's 64 MiB makes NCCL fail, and MPI fail or slow down.
  Open MPI and UCX take 4 to 16 MiB for each rank, and NCCL about 9 MiB for each connection.
- `kernel.yama.ptrace_scope` of 2 or 3 forbids the direct copy. UCX notices and does without, but Open MPI's own shared
  memory fails with "Read -1, expected N, errno = 1". The usual value of 1 is fine.
)";

constexpr std::uint64_t k_too_small = std::uint64_t{64} << 20U;
constexpr std::uint64_t k_nearly_full = std::uint64_t{16} << 20U;

Fix enlarge(const Subject& subject) {
  if (subject.container == "kubernetes")
    return {ByHand{"mount an emptyDir with 'medium: Memory' at /dev/shm in the pod"}};
  if (is_one_of(subject.container, {"docker", "podman"})) return {ByHand{"start the container with", "--shm-size=1g"}};
  return {ByHand{"remove what old jobs left in /dev/shm, and as root give it room",
                 "mount -o remount,rw,size=50% /dev/shm"}};
}

Fix copy_twice(const Case& at) {
  if (at.version(StackKind::open_mpi) >= Version{5}) return {stacks::set("smsc", "^cma")};
  return {stacks::set("btl_vader_single_copy_mechanism", "none")};
}

Findings check(const Case& at) {
  const SharedMemory& memory = at.node.system.shared_memory;
  if (at.fabric.empty()) return {};
  const std::string flaw = memory.writable == false                           ? "cannot be written"
                           : memory.size.value_or(k_unlimited) <= k_too_small ? "holds only " + in_bytes(*memory.size)
                           : memory.free.value_or(k_unlimited) < k_nearly_full
                               ? "has only " + in_bytes(*memory.free) + " free"
                               : "";
  if (!flaw.empty()) {
    return {{.severity = Severity::warning,
             .summary = "/dev/shm " + flaw,
             .evidence = {{"it " + flaw, "/dev/shm"}},
             .effect = "NCCL fails, and so does MPI with more than a few ranks on the node",
             .fix = enlarge(at.node.subject)}};
  }
  const bool avoided = !is_one_of(at.settings.value("btl_vader_single_copy_mechanism"), {"", "cma"}) ||
                       !stacks::NameList::parse(at.settings.value("smsc")).allows("cma");
  if (memory.ptrace_scope.value_or(0) < 2 || avoided) return {};
  const bool copes =
      at.verdict.through == stacks::open_mpi::k_pml_ucx || !stacks::may_be_in_use(at.node, StackKind::open_mpi);
  return {
      {.severity = copes ? Severity::note : Severity::warning,
       .confidence = copes ? Confidence::certain : Confidence::likely,
       .summary = "ranks may not copy from each other's memory",
       .evidence = {{fmt::format("ptrace_scope is {}", *memory.ptrace_scope), "/proc/sys/kernel/yama/ptrace_scope"}},
       .effect = copes ? "large messages within the node are copied twice"
                       : "Open MPI fails on large messages within the node",
       .fix = copes ? Fix{} : copy_twice(at)}};
}

std::optional<Finding> suspect(const Case& at, const Symptom& symptom) {
  if (symptom.detail("kind") != "copy") {
    Fix fix = enlarge({.container = "docker"});
    append(fix, enlarge({}));
    return suspicion("/dev/shm is too small, full or closed", "ranks on one node cannot connect",
                     at.node.origin == Origin::paste ? fix : enlarge(at.node.subject),
                     "df -h /dev/shm, where the job runs");
  }
  Fix fix = symptom.signature.starts_with("ucx")
                ? Fix{stacks::set("UCX_TLS", "^cma"), stacks::set("UCX_POSIX_USE_PROC_LINK", "n")}
                : copy_twice(at);
  fix.emplace_back(ByHand{"or let all ranks of a node share one container, with the capability SYS_PTRACE"});
  return suspicion("ranks may not reach each other's memory", "messages within a node fail; the fabric is not at fault",
                   fix, "the same job with the settings below");
}

}  // namespace

extern const Rule k_rule{
    "shared-memory-blocked", Scope::node, "Ranks on one node cannot share memory", k_page, check, suspect};

}  // namespace ibdoctor::rules::shared_memory_blocked
