"""`watch` in front of real jobs, and `history` after them, under the real Slurm."""

import json
import re
import time
from contextlib import contextmanager

import pytest

import faults
import jobs
from guest import DEADLINE, quoted, within
from jobs import MPICH, OPENMPI
from test_site_tools import configured

full = pytest.mark.full
ON_TCP = {"UCX_TLS": "tcp,self"}
FORMS = {"allocation": "salloc --quiet --nodes=2 {}", "bare": "{}"}


def watch_line(command, form="allocation"):
    return FORMS[form].format(quoted("ibdoctor", "watch", "--format", "json", "-o", "watch.json", "--", *command))


def saved_report(lab):
    report = json.loads(lab.n1.user("cat watch.json && rm watch.json").stdout)
    report["alarms"] = [finding for finding in report["findings"] if finding["severity"] != "note"]
    print(report)
    return report


def watched(lab, mpi, form="allocation", srun=True, env=None, **how):
    result = jobs.run(lab, mpi, env=env, typed=watch_line(jobs.line(mpi, srun=srun, env=env, **how), form))
    return result, saved_report(lab)


@contextmanager
def endless_job(lab, env=None):
    """Yields its id. Its launcher is ended afterwards, so that `watch` reports."""
    job = jobs.start(
        lab, MPICH, env=env, typed=watch_line(jobs.line(MPICH, srun=True, repeats=10**8, options=["-u"]))
    )
    try:
        assert within(DEADLINE, lambda: "main loop" in job.output), job
        yield lab.n1.root("squeue -h -o %A").strip()
        # Slurm never learns of a rank that died while its link was down, so srun itself is ended.
        lab.n1.root("pkill -KILL -f '^srun .*NPmpich2' || true")
        job.wait()
    finally:
        jobs.stop(lab, job)
        lab.n1.root("scancel --user user")
        lab.wait_for_slurm()


@pytest.fixture
def recording(lab):
    """Gives a function that takes a sample on both nodes."""

    def record():
        for done in [guest.start("ibdoctor history --record", login=False) for guest in lab.guests]:
            assert (done.wait().status, done.output) == (0, "")

    record()
    yield record
    for guest in lab.guests:
        guest.root("rm -r /var/lib/ibdoctor/history")


def assert_names(finding, rule, host):
    assert finding["id"] == rule and re.search(host, finding["hosts"])
    assert "rxe0:1" in finding["summary"] and finding["from"] <= finding["to"]


def test_a_job_on_tcp_is_named_while_it_runs_and_afterwards(lab, n1, recording):
    with endless_job(lab, ON_TCP) as number:
        running = n1.ibdoctor("ps", "--job", number)
        recording()
    assert [(rank["host"], rank["transport"]) for rank in running["processes"]] == [("n1", "tcp"), ("n2", "tcp")]
    for report in saved_report(lab), n1.ibdoctor("history", "--job", number):
        cause = report["findings"][0]
        assert (report["verdict"]["transport"], cause["id"], cause["hosts"]) == (
            "tcp",
            "transport-restricted",
            "n[1-2]",
        )
        assert "UCX_TLS" in str(cause) and "eth0" in str(report["findings"])


def test_a_link_that_was_down_for_three_seconds(lab, n1, n2, recording):
    with endless_job(lab) as number:
        recording()
        n2.root("ip link set eth0 down; sleep 3; ip link set eth0 up")
        n1.until("ping -c 1 n2")
    recording()
    assert_names(saved_report(lab)["alarms"][0], "link-flapping", "n2")
    past = n1.ibdoctor("history", "--job", number)
    assert_names(past.first, "link-flapping", "n2")
    assert past.first["jobs"] == [number] and n1.ibdoctor("explain", "--job", number).cause == "link-flapping"
    assert n2.user("ibdoctor health", login=False).status == 0
    # The count of drops would be a note in later scenarios.
    with faults.cards(n2, "eth0"):
        pass


def test_one_packet_in_twenty_is_lost(lab, n1, n2, recording):
    with endless_job(lab) as number:
        recording()
        with faults.firewall(n2, "numgen random mod 20 == 0"):
            checked = n1.ibdoctor("check", "--interval", "8", "--", "NPmpich2")
            running = n1.ibdoctor("ps", "--interval", "4")
        recording()
    assert (checked.alarms, running["processes"][0]["transport"]) == (["port-errors"], "rdma")
    assert_names(saved_report(lab)["alarms"][0], "port-errors", "n[12]")
    assert_names(n1.ibdoctor("history", "--job", number).first, "port-errors", "n[12]")


STACKS = [
    ("openmpi4", jobs.PML_UCX),
    ("openmpi4", {}),
    ("openmpi5", jobs.PML_UCX),
    ("openmpi5", {}),
    ("mpich", {}),
    ("mpich", ON_TCP),
    ("mpich", {"UCX_TLS": "tcp,self,ud:aux"}),
    ("mpich", {"UCX_TLS": "ud,self"}),
    ("mpich4", {}),
    ("mpich4", {"MPIR_CVAR_CH4_NETMOD": "ofi"}),
    ("mvapich4", {}),
    ("intelmpi", jobs.INTEL_SETUP),
    ("intelmpi", jobs.INTEL_SETUP | {"FI_PROVIDER": "tcp"}),
    ("mpi4py", {}),
    ("mpi4py-tcp", {}),
]


@full
@pytest.mark.parametrize("stack, env", STACKS)
def test_the_verdict_is_the_packet_counters(lab, mpi, env):
    result, report = watched(lab, mpi, "bare", srun=False, env=env)
    assert (report["verdict"]["transport"], report["nodes"]) == (result.outcome, "n[1-2]")
    assert bool(report["alarms"]) == (result.outcome == "tcp")


@full
def test_srun_outside_an_allocation_is_followed_to_its_nodes(lab):
    result, report = watched(lab, MPICH, "bare", repeats=5000)
    assert (result.outcome, report["verdict"]["transport"], report["nodes"]) == ("rdma", "rdma", "n[1-2]")


@full
def test_rails_that_stood_idle(lab):
    with faults.everywhere(lab, faults.rails):
        _, report = watched(lab, MPICH, env={"UCX_NET_DEVICES": "rxe0:1"})
    assert [row["over"] for row in report["traffic"] if row["transport"] == "idle"] == ["rxe1:1", "rxe2:1", "rxe3:1"]


@full
def test_another_jobs_rdma_is_not_this_ones(lab, n1):
    other = jobs.start(lab, MPICH, repeats=10**8)
    try:
        assert within(DEADLINE, lambda: "main loop" in other.output), other
        _, report = watched(lab, MPICH, env=ON_TCP, repeats=300)
    finally:
        jobs.stop(lab, other)
    assert report["verdict"]["transport"] == "tcp"


@full
def test_twenty_healthy_jobs_raise_nothing(lab, n1, n2):
    def quiet(command, env=None):
        done = n1.user(watch_line(command), env=env)
        report = saved_report(lab)
        assert (done.status, report["findings"]) == (0, []), done
        return report["verdict"]["transport"]

    start = time.strftime("%FT%TZ", time.gmtime(time.time() - 60))
    with faults.everywhere(lab, configured, "slurm-health-check", "HealthCheckProgram={}\nHealthCheckInterval=15\n"):
        lab.wait_for_slurm()
        for size in 1, 64, 1024, 4096:
            for mpi, env in (MPICH, {}), (OPENMPI, jobs.PML_UCX):
                for srun in True, False:
                    words = jobs.line(mpi, srun=srun, env=env, size=size, repeats=10)
                    assert quiet(["timeout", "100", *words], env) == "rdma"
        assert quiet(["srun", "--nodes=1", "--ntasks=2", "--overcommit", "--mpi=pmi2", *jobs.line(MPICH)[3:]]) != "tcp"
        assert quiet(["srun", "hostname"]) == "unknown"
        compute = 'timeout 8 sh -c "while :; do :; done"; exec "$@"'
        assert quiet(jobs.line(MPICH, srun=True, wrapper=["sh", "-c", compute, "sh"], repeats=1)) == "rdma"
        with n2.start("ucx_perftest", env={"UCX_TLS": "tcp"}):
            flood = "sleep 2; exec ucx_perftest n2 -t tag_bw -s 65536 -n 99999999"
            with n1.start(flood, env={"UCX_TLS": "tcp"}) as neighbour:
                assert within(DEADLINE, lambda: "[thread 0]" in neighbour.output), neighbour
                assert quiet(jobs.line(MPICH, srun=True)) == "rdma"
        past = n1.ibdoctor("history", "-w", "n[1-2]", "--since", start)
    assert (past.ids, past["tcp_jobs"], past["context"][0]) == ([], [], "n[1-2]")
    for guest in lab.guests:
        guest.root("rm -r /var/lib/ibdoctor/history")
    lab.wait_for_slurm()


@full
def test_the_epilog_ties_a_drop_to_a_short_job(lab, n1, n2, recording):
    with faults.everywhere(lab, configured, "slurm-epilog", "Epilog={}\n"):
        lab.wait_for_slurm()
        line = "echo $SLURM_JOB_ID; sudo ip link set eth0 down; sudo ip link set eth0 up"
        number = n1.user(quoted("srun", "-w", "n2", "sh", "-c", line)).stdout.strip()
        lab.wait_for_slurm()
    assert_names(n1.ibdoctor("history", "--job", number).first, "link-flapping", "n2")
    with faults.cards(n2, "eth0"):
        lab.wait_for_slurm()
