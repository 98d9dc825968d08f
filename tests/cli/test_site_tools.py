"""What ibdoctor gives Slurm, NHC, Nagios and Prometheus, and the scripts in share/."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import reports
from repairs import ROOT
from tool import BINARY, PROJECT, run
from tree import KIB

PROMTOOL = shutil.which("promtool") or Path.home() / ".cache/ibdoctor/promtool"


@pytest.fixture
def script(node, tmp_path):
    """Runs a line in which `ibdoctor` judges the made-up node, and `scontrol` only prints its arguments."""
    (folder := tmp_path / "bin").mkdir()
    programs = {
        "ibdoctor": f'exec {shlex.quote(BINARY)} "$@" --root {shlex.quote(str(node.root))}',
        "cut": "echo 9000",  # the seconds since the boot
        "sinfo": 'echo "${REASON:-none}"',
        "scontrol": 'printf "%s\\n" "$@"',
    }
    for name, text in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (folder / name).chmod(0o755)

    def start(*line, **variables):
        environment = {"PATH": f"{folder}:{os.environ['PATH']}", "SLURMD_NODENAME": "node07", **variables}
        environment["IBDOCTOR_RUN"] = str(tmp_path)
        return subprocess.run(line, env=environment, cwd=PROJECT / "share", capture_output=True, text=True)

    return start


def with_small_slurmd(node):
    return node.process("self", "sh", **ROOT).process(1412, "slurmd", 64 * KIB, unit="slurmd.service", uid=0)


def test_the_health_check_drains_with_the_cause_and_keeps_another_reason(node, script):
    assert script("./slurm-health-check").stdout == ""
    with_small_slurmd(node)
    *words, reason = script("./slurm-health-check").stdout.splitlines()
    assert words == ["update", "NodeName=node07", "State=DRAIN"] and reason.startswith(
        "Reason=ibdoctor: memlock-limited"
    )
    assert script("./slurm-health-check", REASON="bad DIMM").stdout == ""


def test_the_health_check_resumes_only_if_asked_its_own_drain_of_a_node_that_stayed_well(node, script, tmp_path):
    def resumes(*arguments, reason="ibdoctor: link-flapping"):
        return "State=UNDRAIN" in script("./slurm-health-check", *arguments, REASON=reason).stdout

    assert not resumes("--resume-after", "60")
    (tmp_path / "ibdoctor-well-since").write_text("1000")
    assert resumes("--resume-after", "60") and not resumes() and not resumes("--resume-after", "60", reason="bad DIMM")
    node.chmod(0o600, "dev/infiniband/uverbs0")
    assert not resumes("--resume-after", "60")
    node.chmod(0o666, "dev/infiniband/uverbs0")
    assert not resumes("--resume-after", "60")


def test_the_health_check_and_the_epilog_record(node, script):
    assert [script(name).returncode for name in ("./slurm-health-check", "./slurm-epilog")] == [0, 0]
    assert "2 samples" in run("history", "--root", node.root).stdout
    node.write("etc/ibdoctor.toml", "nonsense")
    assert script("./slurm-epilog").returncode == 0


def test_the_health_check_does_not_drain_when_it_cannot_run(node, script):
    with_small_slurmd(node).write("etc/ibdoctor.toml", "nonsense")
    assert script("./slurm-health-check").stdout == ""


@pytest.mark.parametrize(
    "change",
    [
        lambda node: node.port("mlx5_0", state="init"),
        lambda node: node.port("mlx5_0", state="init").port("mlx5_0", 2, state="down"),
        lambda node: node.port("mlx5_0", state="init").write("etc/ibdoctor.toml", 'active_ports = 1\nfabric = "ib"'),
        lambda node: node.setenv(UCX_NET_DEVICES="mlx5_9:1"),
        lambda node: node.write("etc/ucx/ucx.conf", "UCX_NET_DEVICES=mlx5_9:1"),
        lambda node: node.chmod(0o666, "dev/infiniband/umad0"),
    ],
)
def test_no_drain_for_the_subnet_manager_a_setting_or_a_warning(node, change):
    assert change(node).check().alarms != []
    done = run("health", "--root", node.root)
    assert (done.returncode, done.stdout) == (0, "")


def test_nhc_gets_a_reason_that_its_eval_can_take(node, script):
    line = ["bash", "-c", """die() { shift; eval echo "'$*'"; exit 1; }; . ./ibdoctor.nhc; check_ibdoctor"""]
    assert script(*line).returncode == 0
    node.chmod(0o600, "dev/infiniband/uverbs0")
    assert script(*line).stdout == "check_ibdoctor: device-permissions: user ada cannot open uverbs0\n"


def test_the_task_prolog(node, script):
    node.adapter("mlx5_1").write("etc/ibdoctor.toml", '[env]\nUCX_X = "a b"')
    lines = script("./slurm-task-prolog", SLURM_STEP_ID="0").stdout.splitlines()
    assert "export UCX_X=a b" in lines and any(
        one.startswith("export UCX_NET_DEVICES=mlx5_0:1,mlx5_1:1") for one in lines
    )
    assert script("./slurm-task-prolog").stdout == ""


@pytest.mark.parametrize(
    "path, text", [("etc/ibdoctor.toml", "nonsense"), ("sys/class/infiniband/mlx5_0/ports/1/state", "1: DOWN")]
)
def test_the_task_prolog_never_fails_a_job(node, script, path, text):
    node.write(path, text)
    done = script("./slurm-task-prolog", SLURM_STEP_ID="0")
    assert done.returncode == 0 and re.fullmatch("print ibdoctor on node07: .*\n", done.stdout)


@pytest.mark.parametrize("step", ["-5", "-6", "4294967291"])
def test_the_task_prolog_skips_batch_scripts_and_shells(script, step):
    assert script("./slurm-task-prolog", SLURM_STEP_ID=step).stdout == ""


def test_the_task_prolog_warns_of_a_soft_limit_that_it_cannot_raise(node, script):
    node.process("self", "sh", 64 * KIB, "unlimited")
    assert "may lock only 64 KiB" in script("./slurm-task-prolog", SLURM_STEP_ID="0").stdout


def test_the_task_prolog_is_silent_on_a_node_that_is_built_without_rdma(node, script):
    node.remove("sys/class/infiniband*/*")
    assert script("./slurm-task-prolog", SLURM_STEP_ID="0").stdout.strip() == ""


def test_check_accepts_what_the_task_prolog_has_set(node, script):
    node.use("openmpi@4.1.4", "ucx@1.13.1").setenv(OMPI_MCA_btl="^openib").load("nvidia")
    before = node.write("proc/driver/nvidia/version", "NVRM version: 535").check()
    lines = script("./slurm-task-prolog", SLURM_STEP_ID="0").stdout.splitlines()
    after = node.setenv(**dict(line.removeprefix("export ").split("=", 1) for line in lines)).check()
    assert len(lines) > 5 and after["findings"] == before["findings"]
    assert "setting-ignored" in node.setenv(OMPI_MCA_btl_openib_if_include="mlx5_0").check().ids


@pytest.mark.parametrize(
    "change",
    [
        lambda node: node,
        lambda node: node.write("etc/modprobe.d/site.conf", "install ib_uverbs /bin/false"),
        lambda node: node.adapter("irdma0", link="Ethernet", state="down", interface="eth1"),
    ],
)
def test_a_node_without_rdma_is_drained_only_if_the_site_expects_it(bare, change):
    assert run("health", "--root", change(bare).root).returncode == 0
    assert run("health", "--root", bare.write("etc/ibdoctor.toml", "active_ports = 1").root).returncode == 2


def test_a_fault_that_a_second_read_does_not_confirm_does_not_drain(node):
    state = "sys/class/infiniband/mlx5_0/ports/1/state"
    with node.slow_file(state, "1: DOWN", then="4: ACTIVE"):
        assert run("health", "--root", node.root).returncode == 0
    assert run("health", "--root", node.write(state, "1: DOWN").root).returncode == 2


@pytest.mark.parametrize("command, seconds", [(["health"], 3), (["run", "--dry-run"], 3), (["health"], 5)])
def test_a_slow_read_neither_drains_nor_refuses(node, command, seconds):
    with node.slow_file("sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE", seconds=seconds):
        assert run(*command, "--root", node.root).returncode == 0


def test_a_restart_says_that_it_can_end_jobs(node):
    node.process("self", "sh", 64 * KIB).setenv(PBS_JOBID="1.head")
    assert "can end running jobs, so drain the node first):\n            systemctl restart pbs.service" in (
        run("check", "--root", node.root).stdout
    )
    assert [bool(step["risk"]) for step in node.check().first["fix"]] == [False, False, True]


def test_nagios(node):
    def status_and_word():
        done = run("check", "--root", node.root, "--format", "nagios")
        data = r" \| errors=\d+;;0;0 warnings=\d+;0;;0 ports_active=\d;;;0;\d"
        return done.returncode, re.fullmatch(rf"IBDOCTOR (\w+) - [^|\n]+({data})?\n", done.stdout)[1]

    assert status_and_word() == (0, "OK")
    node.chmod(0o666, "dev/infiniband/umad0")
    assert status_and_word() == (1, "WARNING")
    node.write("etc/passwd", "a|b:x:54321:54321").chmod(0o600, "dev/infiniband/uverbs0")
    assert status_and_word() == (2, "CRITICAL")
    node.write("etc/ibdoctor.toml", "nonsense")
    assert status_and_word() == (3, "UNKNOWN")
    assert run("check", "--format=nagios", "--fabric", "x").stdout.startswith("IBDOCTOR UNKNOWN")


def test_prometheus(node, script, tmp_path):
    with_small_slurmd(node).adapter('a"b\\c', family="mlx5", state="down")
    assert script("./prometheus-textfile", tmp_path).returncode == 0
    metrics = (tmp_path / "ibdoctor.prom").read_text()
    subprocess.run([PROMTOOL, "check", "metrics"], input=metrics.encode(), check=True)
    assert 'ibdoctor_finding{id="memlock-limited",severity="error",scope="node"} 1\n' in metrics
    assert 'ibdoctor_port_rate_bytes_per_second{port="mlx5_0:1",link="InfiniBand"} 12500000000\n' in metrics
    node.write("etc/ibdoctor.toml", "nonsense")
    assert script("./prometheus-textfile", tmp_path).returncode == 3 and not list(tmp_path.glob("*.prom*"))


def test_a_redacted_snapshot_names_nobody(bare):
    bare.adapter("mlx5_0", link="Ethernet", interface="eth0", address="198.51.100.7")
    bare.write("sys/class/infiniband/mlx5_0/node_guid", "0002:c903:00ab:cdef")
    bare.write("proc/sys/kernel/hostname", "tiger07").write("home/ada/ucx.conf", "UCX_TLS=rc")
    bare.write("etc/security/limits.conf", "@physics - memlock 64").write(
        "etc/ibdoctor.toml", 'fabric = "198.51.100.0/24"'
    )
    bare.setenv(HOME="/home/ada", SLURM_JOB_ID="1", SLURM_JOB_NODELIST="tiger[01-09]", NCCL_COMM_ID="tiger07:99")
    bare.setenv(SLURM_SUBMIT_HOST="lion.example.org", UCX_LOG_FILE="/home/bob/log", MPI_PEER="2001:db8::77")
    secrets = r"tiger|lion|example|\bada\b|bob|physics|198\.51|c633:6407|00ab:cdef|5eff|2001:db8"
    assert len(set(re.findall(secrets, run("snapshot", *bare.options()).stdout))) == 11
    text = run("snapshot", *bare.options(), "--redact").stdout
    assert re.findall(secrets, text) == [] and "2.42.5000" in text
    assert run("check", "--from", "-", stdin=text.encode()).returncode == run("check", *bare.options()).returncode == 0


@pytest.mark.parametrize("fabric", ["fe80:0000:0000:0000", "0xfe80000000000000", "172.16.0.0/12", "172.20.0.0/22"])
def test_a_redacted_node_stays_on_its_fabric(bare, fabric):
    bare.adapter("mlx5_0", interface="ib0", address="172.20.2.7")
    text = run("snapshot", *bare.options(), "--fabric", fabric, "--redact").stdout
    assert run("check", "--from", "-", stdin=text.encode()).returncode == 0 and "172." not in text


def test_redacted_snapshots_give_the_same_findings(nodes):
    saved = reports.thirty_two_nodes(nodes).save()
    for path in list(saved.iterdir()):
        assert run("snapshot", "--from", path, "--redact", "-o", path).returncode == 0
    text = run("cluster", "--from", saved).stdout
    assert re.findall(r"^(\w+\[.*\]):", text, re.M) == ["error[wrong-device-selected]"]
    assert re.search(r"Bad nodes: (?!node)[a-z]+\[05-06,17,30\]", text)
