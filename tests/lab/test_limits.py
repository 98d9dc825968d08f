"""The memlock limit, which a job inherits from whatever started it."""

import faults
import jobs
from jobs import MPICH


def test_slurmd_with_a_small_limit(lab, n1, n2):
    with faults.slurmd_limit(n2):
        report = n2.ibdoctor(srun=True)
        assert report.cause == "memlock-limited" and report.says("slurmd.service")
        assert n2.ibdoctor().alarms == []
        job = jobs.run(lab, MPICH, srun=True)
        assert job.outcome == "fails" and "ibv_" in job.output

        with faults.followed(n2, report.first):
            assert n2.ibdoctor(srun=True).alarms == []
            assert jobs.run(lab, MPICH, srun=True).outcome == "rdma"


def test_a_small_limit_follows_the_job_from_the_submitting_shell(lab, n2):
    shell = "ulimit -S -l 8192"
    report = n2.ibdoctor(srun=True, before=shell)
    assert report.cause == "memlock-limited" and not report.says("LimitMEMLOCK")
    job = jobs.run(lab, MPICH, srun=True, before=shell)
    assert job.outcome == "fails" and "ibv_reg_mr" in job.output
