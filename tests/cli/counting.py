"""Makes a made-up node's counters move, and writes the records of its past."""

import json
import time

from tool import Report, run

HISTORY = "var/lib/ibdoctor/history"
STANDARD = ("symbol_", "link_", "port_", "local_link", "excessive_")


def set_counters(node, port="mlx5_0", **counts):
    for name, count in counts.items():
        folder = "counters" if name.startswith(STANDARD) else "hw_counters"
        node.write(f"sys/class/infiniband/{port}/ports/1/{folder}/{name}", count)
    return node


def record(node, **counts):
    done = run("history", "--record", "--root", set_counters(node, **counts).root)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return node


def recall(node, *arguments, **options):
    return Report("history", "--root", node.root, *arguments, **options)


def sample(minutes_ago, jobs=(), host="node07", boot="", state="active", **counters):
    port = {"name": "mlx5_0:1", "state": state, "counters": {"port_xmit_data": 1, "link_downed": 0, **counters}}
    moment = int(time.time()) - 60 * minutes_ago
    return {"schema": 1, "time": moment, "host": host, "boot": boot, "ports": [port], "jobs": list(jobs)}


def job(number, transport="rdma", cause=None):
    return {"id": str(number), "user": "ada", "transport": transport, "over": ["eth0"], "cause": cause}


def write_past(node, *samples, folder=HISTORY):
    return node.write(f"{folder}/{samples[0]['host']}.jsonl", "\n".join(map(json.dumps, samples)))
