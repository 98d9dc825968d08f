"""Missing kernel modules and libraries."""

import subprocess

import pytest

import faults
import jobs
import verbs
from jobs import MPICH
from report import CHECK_MPICH


def test_ib_uverbs_is_blocked(lab, n1):
    with faults.blocked_module(n1, "ib_uverbs"):
        assert jobs.run(lab, MPICH).outcome == "tcp"
        report = n1.ibdoctor(*CHECK_MPICH)
        assert report.cause == "kernel-module-missing" and report.says("ib_uverbs") and report.says("lab.conf")


@pytest.mark.full
def test_rdma_ucm_is_blocked(lab, n1):
    with faults.blocked_module(n1, "rdma_ucm"):
        assert verbs.rping(lab).status != 0
        assert verbs.pingpong(lab).status == 0
        report = n1.ibdoctor(*CHECK_MPICH)
        assert report.cause == "kernel-module-missing" and report.says("rdma_ucm") and report.says("lab.conf")


def test_the_provider_is_removed(lab, n1):
    with faults.no_provider(n1):
        assert jobs.run(lab, MPICH).outcome == "tcp"
        report = n1.ibdoctor(*CHECK_MPICH)
        assert report.cause == "provider-missing" and report.says("rxe")
        assert report.transport == "tcp"


@pytest.mark.full
def test_libibverbs_is_removed(lab, n1):
    with faults.no_libibverbs(n1):
        assert jobs.run(lab, MPICH).outcome == "tcp"
        report = n1.ibdoctor(*CHECK_MPICH)
        assert report.cause == "provider-missing" and report.says("libibverbs")
        assert report.transport == "tcp"


@pytest.mark.full
@pytest.mark.parametrize("deed, cause", [("raise(SIGSEGV)", "library-mismatch"), ("pause()", "adapter-driver-fault")])
def test_a_provider_crashes_or_hangs(lab, n1, deed, cause):
    source = f"#include <signal.h>\n#include <unistd.h>\n__attribute__((constructor)) void start() {{ {deed}; }}"
    subprocess.run(
        ["g++", "-shared", "-xc++", "-o", lab.share / "libbad-rdmav34.so", "-"], input=source, text=True, check=True
    )
    env = {"RDMAV_DRIVERS": "/lab/libbad"}
    assert n1.user("timeout 10 ibv_devinfo", env=env).status in (124, 139)
    assert n1.ibdoctor(*CHECK_MPICH, env=env).cause == cause
