"""Input at and beyond the stated limits, under caps on memory and processor time; output that cannot be written."""

import json
import os
import signal
import subprocess

import pytest
from tool import BINARY, LOGS, PROJECT, refusal, run
from tree import MIB

CAPS = ["prlimit", f"--data={1024 * MIB}", "--cpu=100"]
EXAMPLE = PROJECT / "examples/slurm-memlock.json"


@pytest.mark.parametrize(
    "arguments, text, cause",
    [
        (["check", "--from", "/dev/zero"], "", "limit of 64 MiB"),
        (["check", "--from", "-"], '{"schema":1,"node":' + "[" * MIB + "}", "32 levels"),
        (["check", "--config", "/dev/zero"], "", "limit of 16 MiB"),
        (["check", "--config", "-"], "a = " + "[" * MIB, "nested"),
        (["check", "--config", "-"], "a." * MIB + "a = 1", "nested"),
        (["explain", "--signatures", "/dev/zero", EXAMPLE], "", "limit of 4 MiB"),
        (["explain", "--signatures", "-", EXAMPLE], "[" + "a." * MIB + "a]", "nested"),
        (["cluster", "--dry-run", "--hostfile", "/dev/zero"], "", "limit of 64 MiB"),
        (["cluster", "--dry-run", "-w", "n[1-9999]r[1-9999]"], "", "million"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_beyond_a_limit(arguments, text, cause):
    assert cause in refusal(*arguments, stdin=text.encode(), under=CAPS)


@pytest.mark.parametrize("filler", [b"x", b"ibv_reg_mr ", b"UCX ERROR\n", b"\n", b"> ", b"\x1b["])
def test_a_log_has_no_limit(filler):
    log = filler * (8 * MIB // len(filler)) + b"\n" + (LOGS / "ethernet-card.log").read_bytes()
    assert "wrong-device-selected" in run("explain", stdin=log, under=CAPS).stdout


def test_a_snapshot_with_many_virtual_functions():
    snapshot = json.loads(EXAMPLE.read_text())
    first = snapshot["node"]["adapters"][0]
    snapshot["node"]["adapters"] = [{**first, "name": f"mlx5_{number}"} for number in range(1024)]
    assert "memlock-limited" in run("check", "--from", "-", stdin=json.dumps(snapshot).encode(), under=CAPS).stdout


@pytest.mark.parametrize("member", ["[]", "{}"])
def test_a_snapshot_of_nothing_but_members(member):
    text = '{"schema":1,"node":{"adapters":[' + (member + ",") * (20 * MIB) + member + "]}}"
    assert "values" in refusal("check", "--from", "-", stdin=text.encode(), under=CAPS)


def test_a_snapshot_with_a_huge_object():
    text = json.dumps({"schema": 1, "node": {"system": {"packages": {f"p{number}": "1" for number in range(400_000)}}}})
    assert "4096 members" in refusal("check", "--from", "-", stdin=text.encode(), under=CAPS)


def test_a_million_nodes():
    done = run("cluster", "--dry-run", "--launcher", "true {host}", "-w", "r[1-1000]n[1-1000]", under=CAPS)
    assert done.stdout.startswith("# 1000000 nodes")


@pytest.mark.parametrize(
    "line",
    [
        "check --root {root}",
        "check --root {root} --format nagios",
        "check --root {root} --format prometheus",
        "explain {log}",
        "params --root {root}",
        "run --dry-run --root {root}",
        "ps",
        "cluster --from {examples} --format html",
        "snapshot --root {root}",
        "diff {example} {example}",
        "fix --root {root}",
        "fix --root {root} --emit sh",
        "fix --root {root} --undo",
        "manual man",
        "rules",
        "--help",
    ],
)
def test_output_that_is_lost_is_no_success(node, line):
    places = dict(root=node.root, log=LOGS / "ethernet-card.log", example=EXAMPLE, examples=EXAMPLE.parent)
    words = [BINARY, *[word.format(**places) for word in line.split()]]
    with open("/dev/full", "w") as full:
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 3 and b"No space left" in done.stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(words, stdout=writer).returncode == -signal.SIGPIPE
    assert subprocess.run(words, stdout=writer, stderr=subprocess.DEVNULL, restore_signals=False).returncode == 3
    os.close(writer)
