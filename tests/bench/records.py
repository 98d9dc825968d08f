"""The history of a large cluster: five-minute samples of nodes that always run a job, a few of them on TCP."""

import json
from pathlib import Path

WEEK = 7 * 24 * 12
START = 1772323200
CAUSE = {"id": "transport-restricted", "summary": "UCX_TLS leaves UCX no RDMA transport", "setting": "UCX_TLS=tcp"}


def line(step: int, is_faulty: bool) -> str:
    words = 10**12 + step * 7 * 10**9
    counters = {
        "link_downed": 0,
        "port_rcv_data": words,
        "port_rcv_packets": words // 900,
        "port_xmit_data": words + 17,
    }
    counters |= {
        "port_xmit_packets": words // 800,
        "port_xmit_wait": 4000 * step + 1,
        "rx_write_requests": 77 * step + 1,
    }
    counters |= {"symbol_error": 90 * (step // 100 + 1)} if is_faulty else {}
    on_tcp = step // 24 % 50 == 7
    job = {"id": f"GROUP{step // 24:03}", "user": "ada", "transport": "tcp" if on_tcp else "rdma"}
    job |= {"over": ["eth0" if on_tcp else "mlx5_0:1"], "cause": CAUSE if on_tcp else None}
    record = {
        "schema": 1,
        "time": START + 300.25 * step,
        "host": "HOST",
        "boot": "0f6b2c1e-5d0a-4c57-9f0e-3a1b2c4d5e6f",
    }
    record |= {"ports": [{"name": "mlx5_0:1", "state": "active", "counters": counters}], "jobs": [job]}
    return json.dumps(record, separators=(",", ":")) + "\n"


def write(parent: Path, nodes: int) -> Path:
    """Gives the tree for --root."""
    (folder := parent / str(nodes) / "var/lib/ibdoctor/history").mkdir(parents=True)
    (parent / str(nodes) / "etc").mkdir()
    healthy, faulty = ("".join(line(step, is_faulty) for step in range(WEEK)) for is_faulty in (False, True))
    for number in range(nodes):
        text = (faulty if number % 100 == 7 else healthy).replace("GROUP", str(1 + number // 8))
        (folder / f"node{number:04}.jsonl").write_text(text.replace("HOST", f"node{number:04}"))
    return parent / str(nodes)
