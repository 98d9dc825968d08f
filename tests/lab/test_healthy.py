"""The lab as it boots. These also show that the packet counter tells RDMA from TCP."""

import pytest

import faults
import jobs
import verbs
from jobs import MPICH, OPENMPI, PML_UCX
from report import CHECK_UCX


def test_a_healthy_node_is_silent(lab, n1, n2):
    for report in n1.ibdoctor(*CHECK_UCX), n2.ibdoctor(*CHECK_UCX, srun=True):
        assert (report.ids, report.transport) == ([], "rdma")
    assert jobs.run(lab, MPICH, srun=True).outcome == "rdma"


def test_root_finds_no_fault_either(n1):
    assert n1.ibdoctor(*CHECK_UCX, login=False).ids == []


@pytest.mark.full
def test_verbs_clients_connect(lab):
    assert verbs.pingpong(lab).status == 0
    assert verbs.rping(lab).status == 0


@pytest.mark.full
@pytest.mark.parametrize("srun", [False, True], ids=["mpirun", "srun"])
def test_debians_open_mpi_uses_tcp_until_told_otherwise(lab, srun):
    assert jobs.run(lab, OPENMPI, srun=srun).outcome == "tcp"
    assert jobs.run(lab, OPENMPI, srun=srun, env=PML_UCX).outcome == "rdma"


@pytest.mark.full
def test_open_mpi_5_uses_tcp_until_told_otherwise(lab, openmpi5):
    assert jobs.run(lab, openmpi5).outcome == "tcp"
    assert jobs.run(lab, openmpi5, env=PML_UCX).outcome == "rdma"


@pytest.mark.full
def test_an_uncabled_second_card_is_no_fault(lab, n1):
    with faults.cards(n1, "eth0", "eth1"), faults.link_down(n1):
        assert n1.ibdoctor(*CHECK_UCX).alarms == []
        assert jobs.run(lab, MPICH).outcome == "rdma"
