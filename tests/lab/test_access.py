"""Devices that are there, but that the user may not open."""

import pytest

import faults
import jobs
from jobs import MPICH
from report import CHECK_MPICH


def test_a_udev_rule_closes_the_device_nodes(lab, n1):
    with faults.closed_nodes(n1):
        report = n1.ibdoctor(*CHECK_MPICH)
        assert report.cause == "device-permissions" and report.says("95-lab.rules")
        job = jobs.run(lab, MPICH)
        assert job.outcome == report.transport == "tcp" and "Permission denied" in job.output

        with faults.followed(n1, report.first):
            assert n1.ibdoctor(*CHECK_MPICH).alarms == []
            assert jobs.run(lab, MPICH).outcome == "rdma"


@pytest.mark.full
def test_the_cgroup_denies_devices_whose_modes_are_right(lab, n1):
    with faults.cgroup_denial(n1):
        assert n1.root("stat -c %a /dev/infiniband/uverbs0") == "666\n"
        job = jobs.run(lab, MPICH, srun=True)
        report = n1.ibdoctor(*CHECK_MPICH, srun=True)
        assert report.cause == "device-permissions" and report.says("cgroup")
        assert job.outcome == report.transport == "tcp" and "Operation not permitted" in job.output
