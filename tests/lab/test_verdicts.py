"""The verdict, given the very launch line, equals what the real job then does."""

from contextlib import nullcontext

import pytest

import faults
import jobs
from jobs import MPICH, OPENMPI

STATES = {
    "healthy": lambda lab: nullcontext(),
    "closed": lambda lab: faults.everywhere(lab, faults.closed_nodes),
    "no-provider": lambda lab: faults.everywhere(lab, faults.no_provider),
}


# Lower-case settings are MCA parameters. A star marks the rows that `make lab` runs too.
TABLE = """
openmpi4  healthy      rdma   pml=ucx
openmpi4  healthy      rdma   pml=ucx UCX_TLS=rc,self,sm
openmpi4  healthy      rdma   pml=ucx UCX_NET_DEVICES=rxe0:1
openmpi4  healthy      rdma   pml=^ob1
openmpi4  healthy      rdma   pml= pml_ucx_devices=any
openmpi4  healthy      rdma   pml=ucx,ob1 btl=self
openmpi4  healthy      tcp
openmpi4  healthy      tcp    pml= *
openmpi4  healthy      tcp    pml=ob1,ucx
openmpi4  healthy      tcp    btl=openib,self,tcp
openmpi4  healthy      tcp    pml=ucx pml_ucx_tls=any UCX_TLS=tcp,self
openmpi4  healthy      tcp    pml= pml_ucx_devices=any UCX_NET_DEVICES=eth0
openmpi4  closed       tcp    pml= pml_ucx_devices=any
openmpi4  healthy      fails  pml=ucx UCX_TLS=tcp,self
openmpi4  healthy      fails  btl=self,vader
openmpi4  healthy      fails  btl=openib,self
openmpi4  healthy      fails  btl=self,tcp,nonesuch
openmpi4  healthy      fails  btl_tcp_if_include=eth7
openmpi4  no-provider  fails  pml=ucx
openmpi5  healthy      rdma   pml=ucx *
openmpi5  healthy      rdma   pml_ucx_devices=any
openmpi5  healthy      rdma   pml=ucx UCX_TLS=^tcp
openmpi5  healthy      tcp
openmpi5  healthy      tcp    pml=ob1 btl=self,tcp
openmpi5  healthy      tcp    pml_ucx_devices=any UCX_TLS=tcp,self
openmpi5  closed       tcp    pml_ucx_devices=any
openmpi5  healthy      fails  btl=openib,self,vader
openmpi5  healthy      fails  pml=ucx UCX_NET_DEVICES=eth0
openmpi5  healthy      fails  pml=ob1 btl=self,sm
openmpi5  closed       fails  pml=ucx
mpich     healthy      rdma
mpich     healthy      rdma   UCX_TLS=rc,self,sm
mpich     healthy      rdma   UCX_TLS=ud,self
mpich     healthy      rdma   UCX_NET_DEVICES=mlx5_0:1,rxe0:1
mpich     healthy      rdma   UCX_IB_GID_INDEX=1
mpich     healthy      tcp    UCX_TLS=tcp,self
mpich     healthy      tcp    UCX_TLS=^ib
mpich     healthy      tcp    UCX_NET_DEVICES=eth0
mpich     healthy      tcp    UCX_TLS=dc,tcp,self
mpich     closed       tcp
mpich     no-provider  tcp
mpich     healthy      fails  UCX_TLS=sm,self
mpich     healthy      fails  UCX_TLS=rc_verbs,self *
mpich     healthy      fails  UCX_NET_DEVICES=rxe0
mpich     healthy      fails  UCX_TLS=dc,self
mpich     closed       fails  UCX_TLS=^tcp
"""


def row(line):
    stack, state, outcome, *settings = line.removesuffix("*").split()
    marks = [] if line.endswith("*") else [pytest.mark.full]
    return pytest.param(stack, state, outcome, settings, marks=marks, id=" ".join([stack, state, *settings]))


def verdict_on(lab, mpi, **how):
    return lab.n1.ibdoctor("check", "--", *jobs.line(mpi, **how), env=how.get("env"))


@pytest.mark.parametrize("stack, state, outcome, settings", map(row, TABLE.strip().split("\n")))
def test_the_verdict_is_what_the_job_does(lab, mpi, state, outcome, settings):
    env = dict((("OMPI_MCA_" if setting[0].islower() else "") + setting).split("=") for setting in settings)
    with STATES[state](lab):
        assert (verdict_on(lab, mpi, env=env).transport, jobs.run(lab, mpi, env=env).outcome) == (outcome, outcome)


def test_debians_open_mpi_is_moved_to_rdma_by_the_advice(lab, n1):
    report = n1.ibdoctor()
    assert (report.cause, report.transport) == ("transport-restricted", "tcp")
    path, line = report.first["evidence"][0]["source"].split(":")
    assert n1.root(f"sed -n {line}p {path}") == "pml = ^ucx\n"
    assert jobs.run(lab, OPENMPI).outcome == "tcp"
    with faults.followed(n1, report.first) as advice:
        assert jobs.run(lab, OPENMPI, before=advice).outcome == "rdma"


@pytest.mark.full
def test_a_program_under_another_mpis_launcher(lab, n1):
    assert n1.ibdoctor("check", "--", "mpirun.openmpi", MPICH.netpipe).cause == "pmi-mismatch"
    assert jobs.run(lab, jobs.Mpi(OPENMPI.launcher, "", MPICH.netpipe, False)).outcome == "fails"
