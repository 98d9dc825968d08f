"""Writes large logs. Each is a seeded block of about 30 MB, over and over."""

import random
from typing import IO

RESULTS = [
    "Time = {real:.4f}",
    "smoothSolver:  Solving for Ux, Initial residual = {small:.6e}, Final residual = {tiny:.6e}, No Iterations {count}",
    "time step continuity errors : sum local = {tiny:.5e}, global = {small:.5e}, cumulative = {small:.5e}",
    "ExecutionTime = {real:.2f} s  ClockTime = {step} s",
    "{step:9d} {real:14.7f} {small:14.7f} {real:14.7f} {tiny:14.7e} {count:6d}",
    "epoch {count} | step {step} | loss {small:.4f} | learning rate: {tiny:.3e} | memory allocated {real:.1f} MiB",
    "Timing for main: time 2024-05-06_07:08:{count:02d} on domain 1: {real:10.5f} elapsed seconds",
    "rank {count}: writing checkpoint to /scratch/run/state.{step}.h5",
]
ERRORS = [
    "[17000{step:05d}.{pid:06d}] [node{host:04d}:{pid}:0]  ib_iface.c:1035 UCX  ERROR ibv_create_cq(cqe=4096) failed: "
    "Cannot allocate memory",
    "node{host:04d}:{pid}:{pid} [{gpu}] transport/net_ib.cc:1295 NCCL WARN NET/IB : Got completion from peer "
    "192.0.2.{count}<{pid}> with error 12, opcode 0, len {step}, vendor err 129",
    "[node{host:04d}:{pid}] pml_ucx.c:424  Error: ucp_ep_create(proc={step}) failed: Destination is unreachable",
    "node{host:04d}: libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.",
]


def _block(forms: list[str]) -> bytes:
    draw = random.Random(1)
    ranges = {"step": 99999, "count": 59, "host": 4000, "pid": 99999, "gpu": 7}
    scales = {"real": 1e3, "small": 1, "tiny": 1e-6}

    def line() -> str:
        numbers = {name: draw.randint(1, most) for name, most in ranges.items()}
        return draw.choice(forms).format(**numbers, **{name: draw.random() * scale for name, scale in scales.items()})

    return "".join(line() + "\n" for _ in range(300_000)).encode()


def _fill(file: IO[bytes], block: bytes, size: int) -> None:
    while file.tell() < size:
        file.write(block)
    file.flush()


def ordinary(file: IO[bytes], size: int) -> None:
    """Solvers' output, with one fault in the middle."""
    block = _block(RESULTS)
    _fill(file, block, size // 2)
    file.write(b"[node0042:7:0] ib_md.c:309 UCX ERROR ibv_reg_mr(length=4096) failed: Cannot allocate memory\n")
    _fill(file, block, size)


def all_errors(file: IO[bytes], size: int) -> None:
    _fill(file, _block(ERRORS), size)
