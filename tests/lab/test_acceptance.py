"""Accepting a cluster, noticing its drift, and repairing all of its nodes at once."""

import json
import re
from pathlib import Path

import pytest

import faults
import jobs
from jobs import MPICH
from test_cluster import BOTH, ON_UCX, found
from test_fix import LISTING

PING = (*BOTH, "--ping", "--yes")
DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_a_link_that_is_slow_throughout(lab, n1):
    with faults.everywhere(lab, faults.delay, 25):
        report = n1.ibdoctor(*PING, "--save", "bundle", *ON_UCX, before="rm -rf bundle", deadline=300)
    assert found(report) == [("bandwidth-low", "n[1-2]")] and report.says("even the fastest message")
    assert found(n1.ibdoctor("cluster", "--from", "bundle")) == found(report)


@pytest.mark.full
def test_one_slow_node(n1, n2):
    with faults.delay(n2, 40):
        report = n1.ibdoctor(*PING, *ON_UCX, deadline=300)
    # With two nodes there is no third to tell which end is slow.
    assert found(report) == [("bandwidth-low", "n[1-2]")]
    assert found(n1.ibdoctor(*PING, *ON_UCX, deadline=300)) == []


@pytest.mark.full
def test_every_rail_is_tested(lab, n1):
    with faults.everywhere(lab, faults.rails):
        n1.ibdoctor(*PING, "--save", "bundle", *ON_UCX, before="rm -rf bundle", deadline=400)
    speeds = json.loads(n1.user("head -1 bundle/pings.jsonl").stdout)["speeds"]
    assert {f"rxe{rail}:1" for rail in range(4)} <= {speed["ports"]["near"] for speed in speeds}


def test_a_drifted_mtu(n1, n2):
    n1.ibdoctor(*BOTH, "--save", "baseline", before="rm -rf baseline")
    compare = "ibdoctor diff baseline -w 'n[1-2]' --exit-code"
    assert (done := n1.user(compare)).status == 0, done
    with n2.changed("ip link set eth0 mtu 1400", "ip link set eth0 mtu 1500"):
        done = n1.user(compare)
    assert done.status in (1, 2) and "1400" in done.stdout and "n2" in done.stdout, done


def shape_of(text):
    """Without figures and their units, which differ from run to run."""
    return re.sub(r"(?<![\w:])[\d.]+( ?(us|ms|s|[KMG]iB|[KMG]?B/s|Gb/s|%))?", "#", text).split()


@pytest.mark.full
@pytest.mark.parametrize("page", [page.name for page in sorted(DOCS.glob("*.md")) if "```lab" in page.read_text()])
def test_the_manuals_samples_from_the_lab(n1, page):
    for line, shown in re.findall(r"(?ms)^```lab\n\$ (.*?)\n(.*?)^```", (DOCS / page).read_text()):
        printed = n1.user(f"{{ {line}; }} 2>&1", deadline=300).stdout
        assert shape_of(printed) == shape_of(shown), printed


def root_may_log_in(guest):
    return guest.changed("cp /home/user/.ssh/* /root/.ssh", "rm /root/.ssh/*")


@pytest.mark.full
def test_both_guests_are_repaired_and_put_back(lab, n1):
    fix = "ibdoctor fix -w 'n[1-2]' "
    with faults.everywhere(lab, faults.slurmd_limit), faults.everywhere(lab, root_may_log_in):
        before = [guest.root(LISTING) for guest in lab.guests]
        plan = n1.user(fix + "-- NPmpich2", login=False).stdout
        assert plan.count("LimitMEMLOCK=infinity") == 1 and "n[1-2]" in plan
        try:
            n1.root(fix + "--apply --restart -- NPmpich2")
            assert jobs.run(lab, MPICH, srun=True).outcome == "rdma"
        finally:
            n1.root(fix + "--undo")
        assert [guest.root(LISTING) for guest in lab.guests] == before
