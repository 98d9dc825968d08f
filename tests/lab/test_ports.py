"""Links, addresses, and settings that choose the wrong port."""

import pytest

import faults
import jobs
import verbs
from jobs import MPICH
from report import CHECK_MPICH


@pytest.mark.full
def test_the_link_is_down(lab, n1):
    # The fabric moves to the second cable, since the launcher needs the first.
    with faults.everywhere(lab, faults.cards, "eth1"), faults.everywhere(lab, faults.side_address):
        with faults.everywhere(lab, faults.link_down):
            job = jobs.run(lab, MPICH)
            report = n1.ibdoctor(*CHECK_MPICH)
    assert report.cause == "port-down"
    assert job.outcome == report.transport == "tcp"


@pytest.mark.full
def test_rdmacm_is_asked_for_on_a_port_without_an_address(lab, n1):
    env = {"OMPI_MCA_btl": "openib,self,tcp", "OMPI_MCA_btl_openib_cpc_include": "rdmacm"}
    env["OMPI_MCA_btl_openib_receive_queues"] = "P,65536,256,192,128"  # rdmacm's other condition
    with faults.everywhere(lab, faults.cards, "eth1"):
        # Debian's openib is built without rdmacm, so rdma-core's clients stand in: only the one on rdma_cm fails.
        assert verbs.pingpong(lab, gid=0).status == 0
        assert verbs.rping(lab).status != 0
        assert n1.ibdoctor("check", "--stack", "openmpi@4.1.4", env=env).cause == "rdmacm-no-ip"


def test_a_setting_names_an_absent_device(lab, n1):
    env = {"UCX_NET_DEVICES": "mlx5_0:1"}
    report = n1.ibdoctor(*CHECK_MPICH, env=env)
    assert report.cause == "configured-device-absent" and report.says("mlx5_0")
    assert jobs.run(lab, MPICH, env=env).outcome == report.transport == "fails"

    with faults.followed(n1, report.first) as advice:
        assert jobs.run(lab, MPICH, env=env, before=advice).outcome == "rdma"


@pytest.mark.full
def test_a_setting_names_a_second_card_on_another_network(lab, n2):
    env = {"UCX_NET_DEVICES": "rxe0:1"}
    with faults.side_address(n2), faults.cards(n2, "eth1", "eth0"), faults.site_file(n2, 'fabric = "192.0.2.0/24"\n'):
        assert jobs.run(lab, MPICH, env=env).outcome == "fails"
        report = n2.ibdoctor(*CHECK_MPICH, env=env)
        assert report.cause == "wrong-device-selected" and report.says("rxe1")


@pytest.mark.full
def test_a_setting_names_a_second_card_without_an_address(lab, n2):
    env = {"UCX_NET_DEVICES": "rxe0:1"}
    with faults.cards(n2, "eth1", "eth0"):
        assert jobs.run(lab, MPICH, env=env).outcome == "fails"
        report = n2.ibdoctor(*CHECK_MPICH, env=env)
        assert report.cause == "wrong-device-selected" and report.says("rxe1")


def test_a_setting_names_an_empty_gid_index(lab, n1):
    env = {"UCX_IB_GID_INDEX": "5"}
    job = jobs.run(lab, MPICH, env=env)
    report = n1.ibdoctor(*CHECK_MPICH, env=env)
    assert report.cause == "gid-index-wrong"
    assert job.outcome == report.transport == "tcp"
