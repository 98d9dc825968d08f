"""The scripts in share/, as the real Slurm runs them."""

from pathlib import Path

import pytest

import faults
import jobs

SHARE = Path(__file__).resolve().parents[2] / "share"
pytestmark = pytest.mark.full


def configured(guest, script, settings):
    path, conf = f"/usr/local/sbin/{script}", "/etc/slurm/slurm.conf"
    guest.root(f"cat >{path}; chmod +x {path}", stdin=(SHARE / script).read_text())
    restart = "systemctl restart slurmd" + " slurmctld" * (guest.name == "n1")
    return guest.file(conf, guest.root(f"cat {conf}") + settings.format(path), restart)


def test_the_health_check_drains_a_broken_node(lab, n1, n2):
    def reason(guest):
        return n1.root(f"sinfo -h -n {guest.name} -o %E").strip()

    with faults.everywhere(lab, configured, "slurm-health-check", "HealthCheckProgram={}\nHealthCheckInterval=10\n"):
        with faults.closed_nodes(n2):
            n1.until("sinfo -h -n n2 -o %t | grep drain")
            assert reason(n2).startswith("ibdoctor: device-permissions: ") and reason(n1) == "none"
            n1.root("scontrol update NodeName=n2 State=DRAIN Reason='bad DIMM'")
            n2.root("/usr/local/sbin/slurm-health-check")
            assert reason(n2) == "bad DIMM"
        n1.root("scontrol update NodeName=n2 State=RESUME")
        n2.root("/usr/local/sbin/slurm-health-check")
        assert reason(n2) == "none"
        n1.root("scontrol update NodeName=n2 State=DRAIN Reason='ibdoctor: port-down'")
        n2.until("[ $(cut -d . -f 1 /proc/uptime) -gt 300 ] || ! sleep 5", deadline=320)
        n2.root("/usr/local/sbin/slurm-health-check --resume-after 0")
        assert reason(n2) == "none"
    for guest in lab.guests:
        guest.root("rm -r /var/lib/ibdoctor/history")
    lab.wait_for_slurm()


def test_the_task_prolog_moves_a_job_to_the_right_card(lab, n2):
    with faults.cards(n2, "eth1", "eth0"):
        assert jobs.run(lab, jobs.MPICH, srun=True).outcome == "fails"
        with faults.everywhere(lab, configured, "slurm-task-prolog", "TaskProlog={}\n"):
            lab.wait_for_slurm()
            assert jobs.run(lab, jobs.MPICH, srun=True).outcome == "rdma"
    lab.wait_for_slurm()


def test_the_task_prologs_warning_reaches_the_user(lab, n1, n2):
    with faults.everywhere(lab, configured, "slurm-task-prolog", "TaskProlog={}\n"):
        lab.wait_for_slurm()
        assert n1.ibdoctor("check", "--", "NPmpich2", srun=True).ids == n1.ibdoctor("check", "--", "NPmpich2").ids
        with faults.closed_nodes(n2):
            assert "ibdoctor on n2: warning: going on without RDMA" in n1.user("srun -N 2 true").output
    lab.wait_for_slurm()
