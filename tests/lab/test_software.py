"""Missing kernel modules and libraries."""

import faults
import jobs
import verbs
from jobs import MPICH
from report import CHECK_UCX


def test_ib_uverbs_is_blocked(lab, n1):
    with faults.blocked_module(n1, "ib_uverbs"):
        assert jobs.run(lab, MPICH).outcome == "tcp"
        report = n1.ibdoctor(*CHECK_UCX)
        assert report.cause == "kernel-module-missing" and report.says("ib_uverbs") and report.says("lab.conf")


def test_rdma_ucm_is_blocked(lab, n1):
    with faults.blocked_module(n1, "rdma_ucm"):
        assert verbs.rping(lab).status != 0
        assert verbs.pingpong(lab).status == 0
        report = n1.ibdoctor()
        assert report.cause == "kernel-module-missing" and report.says("rdma_ucm") and report.says("lab.conf")


def test_the_provider_is_removed(lab, n1):
    with faults.no_provider(n1):
        assert jobs.run(lab, MPICH).outcome == "tcp"
        report = n1.ibdoctor(*CHECK_UCX)
        assert report.cause == "provider-missing" and report.says("rxe")
        assert report.transport == "tcp"


def test_libibverbs_is_removed(lab, n1):
    with faults.no_libibverbs(n1):
        assert jobs.run(lab, MPICH).outcome == "tcp"
        report = n1.ibdoctor(*CHECK_UCX)
        assert report.cause == "provider-missing" and report.says("libibverbs")
        assert report.transport == "tcp"
