import json
import signal

import pytest

import faults

BOTH = ("cluster", "-w", "n[1-2]")
ON_UCX = ("--", "NPmpich2")
FACTS = ".node | [.host, (.adapters | del(.[].ports[] | .counters)), .interfaces, .device_nodes, .system.packages]"


def found(report):
    return [(one["id"], one["hosts"]) for one in report["findings"] if one["severity"] != "note"]


def facts_through(n1, launcher):
    report = n1.ibdoctor(*BOTH, "--launcher", launcher, "--save", "saved", *ON_UCX, before="rm -rf saved")
    # Open MPI 5's mpirun puts its own UCX on the far node's library path, which is worth a note.
    assert (report.ids, report.transport) == (["node-differs"] * ("openmpi5" in launcher), "rdma")
    return [json.loads(line) for line in n1.user(f"jq -c '{FACTS}' saved/*").stdout.splitlines()]


@pytest.mark.parametrize(
    "launchers",
    [
        ["srun", "mpirun"],
        pytest.param(["clush", "pdsh", "mpirun.mpich", "/opt/openmpi5/bin/mpirun"], marks=pytest.mark.full),
    ],
)
def test_every_launcher_gives_the_same_facts(n1, launchers):
    facts = facts_through(n1, "ssh")
    assert [(node[0], node[2][0]["addresses"]) for node in facts] == [(f"n{n}", [f"192.0.2.{n}/24"]) for n in (1, 2)]
    for launcher in launchers if n1.user("test -d /opt/openmpi5/bin").status == 0 else launchers[:3]:
        assert facts_through(n1, launcher) == facts


def test_srun_finds_the_one_slurmd_with_a_small_limit(n1, n2):
    with faults.slurmd_limit(n2):
        report = n1.ibdoctor("cluster", "-p", "lab", *ON_UCX)
        assert (found(report), report["bad"]) == ([("memlock-limited", "n2")], "n2") and report.says("slurmd.service")


@pytest.mark.full
def test_swapped_device_names(lab, n1, n2):
    with faults.cards(n1, "eth0", "eth1"), faults.cards(n2, "eth1", "eth0"):
        report = n1.ibdoctor(*BOTH, *ON_UCX)
        assert ("wrong-device-selected", "n2") in found(report) and "ibdoctor run" in json.dumps(report["findings"])


@pytest.mark.full
@pytest.mark.parametrize("launcher", ["ssh", "clush", "mpirun", "srun"])
def test_a_frozen_guest_is_reported_and_the_other_still_judged(lab, n1, n2, launcher):
    n2.signal(signal.SIGSTOP)
    try:
        report = n1.ibdoctor(*BOTH, "--launcher", launcher, "--timeout", 30, *ON_UCX, deadline=60)
    finally:
        n2.signal(signal.SIGCONT)
    lab.wait_for_slurm()
    assert found(report) == [("node-unreachable", "n2")] and report["nodes"][0]["state"] == "healthy"


@pytest.mark.full
def test_a_full_node_is_not_checked(lab, n1):
    with n1.start("srun --exclusive -w n2 sleep 300"):
        n1.until("sinfo -h -n n2 -o %t | grep alloc")
        report = n1.ibdoctor(*BOTH, *ON_UCX)
    lab.wait_for_slurm()
    assert (report.ids, report["not_checked"][0]["hosts"]) == ([], "n2")


@pytest.mark.full
@pytest.mark.parametrize("launcher", ["srun", "clush", "ssh"])
def test_the_executable_is_copied_and_leaves_no_trace(n1, n2, launcher):
    with faults.no_ibdoctor(n2):
        assert n1.ibdoctor(*BOTH, "--launcher", launcher, *ON_UCX).transport == "rdma"
    assert ".ibdoctor-copy" not in n1.root("ls -a /tmp") + n2.root("ls -a /tmp")


def test_ping_finds_a_blocked_link(n1, n2):
    with faults.firewall(n2):
        report = n1.ibdoctor(*BOTH, "--ping", "--yes", *ON_UCX)
    assert (found(report), report.transport) == ([("peer-unreachable", "n[1-2]")], "fails")


@pytest.mark.full
@pytest.mark.parametrize("launcher", ["srun", "mpirun", "pdsh"])
def test_ping_inside_an_allocation_asks_nothing(n1, launcher):
    done = n1.user(f"salloc -Q -N 2 ibdoctor cluster --ping --launcher {launcher} --format json -- NPmpich2")
    assert done.status == 0, done
    assert [(pair["state"], pair["speed"]["gbps"] > 0) for pair in json.loads(done.stdout)["pairs"]] == [
        ("works", True)
    ]
