"""The memlock limit, which a job inherits from whatever started it."""

import pytest

import faults
import jobs
from jobs import MPICH, OPENMPI
from memlock import SIZES, run_under
from report import CHECK_MPICH


def test_slurmd_with_a_small_limit(lab, n1, n2):
    with faults.slurmd_limit(n2):
        report = n2.ibdoctor(*CHECK_MPICH, srun=True)
        assert report.cause == "memlock-limited" and report.says("slurmd.service")
        assert n2.ibdoctor(*CHECK_MPICH).alarms == []
        job = jobs.run(lab, MPICH, srun=True)
        assert job.outcome == "fails" and "ibv_" in job.output

        with faults.followed(n2, report.first):
            assert n2.ibdoctor(*CHECK_MPICH, srun=True).alarms == []
            assert jobs.run(lab, MPICH, srun=True).outcome == "rdma"


@pytest.mark.full
def test_a_small_limit_follows_the_job_from_the_submitting_shell(lab, n2):
    shell = "ulimit -S -l 8192"
    report = n2.ibdoctor(*CHECK_MPICH, srun=True, before=shell)
    assert report.cause == "memlock-limited" and not report.says("LimitMEMLOCK")
    job = jobs.run(lab, MPICH, srun=True, before=shell)
    assert job.outcome == "fails" and "ibv_reg_mr" in job.output


@pytest.mark.full
@pytest.mark.parametrize("mpi", [MPICH, OPENMPI], ids=["mpich", "openmpi"])
@pytest.mark.parametrize(
    "mib, severities, outcome", [(48, ["error"], "fails"), (96, ["warning"], "rdma"), (128, [], "rdma")]
)
def test_the_severity_follows_what_real_jobs_need(lab, n1, mpi, mib, severities, outcome):
    assert run_under(lab, mpi, mib, **SIZES["4 MiB"]).outcome == outcome
    report = n1.ibdoctor(*CHECK_MPICH, before=f"ulimit -l {mib << 10}")
    assert [finding["severity"] for finding in report["findings"] if finding["id"] == "memlock-limited"] == severities
