import pytest
import reports
from tree import GIB, KIB, MIB

CAP_IPC_LOCK = 1 << 14


@pytest.mark.parametrize(
    "limit, severities",
    [(64 * KIB, ["error"]), (8 * MIB, ["error"]), (64 * MIB, ["warning"]), (256 * MIB, ["note"]), (16 * GIB, [])],
)
def test_thresholds(node, limit, severities):
    assert [finding["severity"] for finding in node.process("self", "sh", limit).check()["findings"]] == severities


def test_the_capability_exempts_except_in_a_user_namespace(node):
    assert node.process("self", "sh", 64 * KIB, capabilities=CAP_IPC_LOCK).check().ids == []
    assert node.write("proc/self/uid_map", "0 54321 1").check().ids == ["memlock-limited"]


def test_says_why_limits_d_did_not_help(bare):
    report = reports.slurm_memlock(bare).check()
    assert report.says("slurmd.service") and report.says("limits.d/rdma.conf:1")


@pytest.mark.parametrize(
    "environment, origin, advice",
    [
        ({"LSB_JOBID": "1"}, "LSF", "systemctl restart lsfd.service"),
        ({"PBS_JOBID": "1.head"}, "PBS", "systemctl restart pbs.service"),
        ({"JOB_ID": "1", "SGE_ROOT": "/opt/sge"}, "Grid Engine", "H_MEMORYLOCKED=infinity"),
        ({"KUBERNETES_SERVICE_HOST": "192.0.2.1"}, "kubernetes", "containerd.service"),
    ],
)
def test_names_the_origin(node, environment, origin, advice):
    report = node.process("self", "sh", 64 * KIB).setenv(**environment).check()
    assert report.says(origin) and report.says(advice)


def test_docker(node):
    assert node.write(".dockerenv", "").process("self", "sh", 8 * MIB, uid=0).check().says("--ulimit memlock=-1:-1")


def test_a_login_through_sshd(node):
    report = node.process(90, "sshd", uid=0).process("self", "sh", 8 * MIB, parent=90).check()
    assert report.says("comes from sshd") and report.first["fix"][0]["content"] == "* - memlock unlimited\n"


def test_a_daemon_without_systemd(bare):
    reports.slurm_memlock(bare).remove("run/systemd").write("proc/sys/kernel/osrelease", "2.6.32-279.el6.x86_64")
    assert bare.check().says("/etc/sysconfig/slurm") and not bare.check().says("systemctl")


def test_a_soft_limit_needs_no_root(node):
    report = node.process("self", "sh", 64 * KIB, "unlimited").check()
    assert (report.first["scope"], [step["shell"] for step in report.first["fix"]]) == (
        "job",
        ["ulimit -S -l unlimited"],
    )


def test_slurm_propagates_the_submitters_limit(node):
    node.process("self", "sh", 64 * KIB, "unlimited").setenv(SLURM_JOB_ID="1", SLURM_SUBMIT_HOST="login1")
    assert node.check().says("submitting shell on login1")
    assert not node.write("etc/slurm/slurm.conf", "PropagateResourceLimitsExcept=MEMLOCK").check().says("submitting")


def test_a_healthy_daemon_is_not_blamed(bare):
    reports.slurm_memlock(bare).process(1412, "slurmd", unit="slurmd.service", uid=0)
    assert bare.check().says("lowered later") and not bare.check().says("systemctl")


def test_root_judges_the_daemon_and_a_login_does_not(node):
    assert node.process(1412, "slurmd", 64 * KIB, unit="slurmd.service", uid=0).check().ids == []
    assert node.process("self", "sh", uid=0, capabilities=2**40 - 1).check().says("slurmd.service")


def test_root_judges_a_users_login_rather_than_its_own(node):
    report = node.process("self", "sh", 8 * MIB, uid=0, capabilities=2**40 - 1).check()
    assert report.ids == ["memlock-limited"]
    assert node.follow(report.first).check().ids == []


def test_lines_for_others_are_not_blamed_or_trusted(node):
    node.write("etc/security/limits.conf", "bob - memlock 64").process("self", "sh", 64 * KIB)
    assert not node.check().says("limits.conf:1")
    assert "the memlock limit" in node.process("self", "sh", uid=0).check()["remarks"][0]
