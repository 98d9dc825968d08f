"""The lab as it boots. These also show that the packet counter tells RDMA from TCP."""

import pytest

import faults
import jobs
import verbs
from jobs import MPICH
from report import CHECK_MPICH


def test_a_healthy_node_is_silent(lab, n1, n2):
    for report in n1.ibdoctor(*CHECK_MPICH), n2.ibdoctor(*CHECK_MPICH, srun=True):
        assert (report.ids, report.transport) == ([], "rdma")
    assert jobs.run(lab, MPICH, srun=True).outcome == "rdma"


def test_root_finds_no_fault_either(n1):
    assert n1.ibdoctor(*CHECK_MPICH, login=False).ids == []


@pytest.mark.full
def test_verbs_clients_connect(lab):
    assert verbs.pingpong(lab).status == 0
    assert verbs.rping(lab).status == 0


@pytest.mark.full
def test_an_uncabled_second_card_is_no_fault(lab, n1):
    with faults.cards(n1, "eth0", "eth1"), faults.link_down(n1):
        assert n1.ibdoctor(*CHECK_MPICH).alarms == []
        assert jobs.run(lab, MPICH).outcome == "rdma"
