"""Logs and sysfs trees of real machines, where they lie beside the checkout."""

import functools
import json
import re
import subprocess
import sys

import pytest
from tool import BINARY, PROJECT, Report, run

SHARED = PROJECT.parent / "shared"
CAPTURES = SHARED / "captures"
pytestmark = pytest.mark.skipif(not CAPTURES.is_dir(), reason="../shared is not there")


def score(*arguments):
    command = [sys.executable, SHARED / "tools/score-cases", BINARY, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("prefix", ["founding-", "lab-"])
def test_every_case_with_a_known_fault_is_right(prefix):
    done = score("--only", prefix)
    assert done.returncode == 0, done.stdout


def test_every_public_fabric_is_right():
    done = subprocess.run([sys.executable, SHARED / "tools/score-fabrics", BINARY], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_every_public_case_is_right():
    done = score()
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("confidence, least_share", [("certain", 0.98), ("likely", 0.8), ("possible", 0.5)])
def test_confidence_says_how_often_the_first_finding_is_right(confidence, least_share):
    outcomes = [right for given, right in first_findings() if given == confidence]
    assert len(outcomes) >= 10 and sum(outcomes) >= least_share * len(outcomes)


@functools.cache
def first_findings():
    """The confidence of each confirmed case's first finding, and whether it is right."""
    results = []
    for path in sorted(SHARED.glob("cases/*/case.json")):
        case = json.loads(path.read_text())
        first = Report("explain", path.with_name("input.log")).first
        if case["confirmed"] and first:
            is_cause = first["id"] in [case["cause"], *case["also_acceptable"]]
            results.append((first["confidence"], first["severity"] == "note" if case["cause"] == "none" else is_cause))
    return results


@pytest.mark.parametrize(
    "name", ["hwloc-mlx4", "hwloc-qib", "gpud-h100", "node-exporter-i40iw-mlx4", "procfs-hfi1-mlx4-mlx5"]
)
def test_healthy_trees(name):
    report = Report("check", "--root", CAPTURES / name)
    assert report.alarms == [] and report.best


def test_two_ports_wait_for_a_subnet_manager():
    report = Report("check", "--root", CAPTURES / "gcm-dgx-a100-two-init")
    assert report.alarms == ["no-subnet-manager"]
    assert set(re.findall(r"mlx5_\d+", str(report.first))) == {"mlx5_6", "mlx5_8"}


def test_the_ethernet_bond_is_not_chosen():
    assert Report("check", "--root", CAPTURES / "gpud-h100").best == [f"mlx5_{n}:1" for n in (0, 1, 4, 5, 6, 7, 8, 9)]


@pytest.mark.parametrize("name", ["ibstat-h100-ib-and-ethernet.txt", "ibstat-a100-ethernet-first.txt"])
def test_healthy_ibstat(name):
    report = Report("explain", CAPTURES / name)
    assert (report.alarms, len(report.best)) == ([], 8)


def test_run_takes_the_eight_infiniband_rails():
    plan = json.loads(run("run", "--dry-run", "--format", "json", "--root", CAPTURES / "gpud-h100").stdout)
    assert (
        plan["ports"] == plan["env"]["UCX_NET_DEVICES"].split(",") == [f"mlx5_{n}:1" for n in (0, 1, 4, 5, 6, 7, 8, 9)]
    )
