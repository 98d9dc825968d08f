"""The folder of `cluster --save` as a support bundle: redacted, and as the facts for `explain`."""

import re

import pytest
from tool import Report, explain, refusal
from tree import KIB

NO_MEMORY = "{}:123:123 [0] NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory\n"


@pytest.fixture
def four(nodes):
    nodes.healthy(4).with_launchers("ssh")[1].process("self", "ibdoctor", 64 * KIB)
    return nodes


def save(nodes, *arguments):
    folder = nodes.folder / f"bundle-{next(nodes.saves)}"
    return folder, nodes.gather("-w", "node[01-04]", "--save", folder, *arguments)


def with_key(nodes):
    (nodes.folder / "site.toml").write_text('redact_key = "0123456789abcdef-hush"\n')
    return "--config", nodes.folder / "site.toml"


def judgement(report):
    findings = [(one["id"], one["severity"], re.sub("[a-z]", "", one["hosts"])) for one in report["findings"]]
    return findings, [node["state"] for node in report["nodes"]]


@pytest.mark.parametrize("has_key", [False, True])
def test_a_redacted_folder_names_nobody_and_is_judged_the_same(four, has_key):
    for number, tree in four.items():
        tree.write("proc/sys/kernel/hostname", f"secret{number}.corp.example").setenv(
            SLURM_JOB_ID="1",
            SLURM_JOB_NODELIST="node[01-04]",
            NCCL_COMM_ID="node01:99",
            NCCL_DEBUG_FILE=f"/home/ada/node0{number}/secret{number}_debug.log",
            UCX_LOG_FILE="/tmp/node03-ib/192.0.2.1",
        )
    four[2].port("mlx5_0", rate="25 Gb/sec (1X EDR)")
    four[3].write("dead", "")
    folder, live = save(four, "--redact", *(with_key(four) if has_key else ()))
    for file in folder.iterdir():
        assert re.findall(r"node[0\[]|secret|corp|192\.0\.|5eff:fe00|\bada\b|hush", file.name + file.read_text()) == []
    assert judgement(Report("cluster", "--from", folder)) == judgement(live) and len(live.alarms) >= 3


def test_redact_needs_a_folder():
    assert "--save" in refusal("cluster", "-w", "node01", "--redact")


def test_each_host_is_judged_by_its_own_facts(four):
    folder, _ = save(four)
    report = explain(NO_MEMORY.format("node01"), "--from", folder)
    assert (report.ids, report.first["confidence"], report.says("64 KiB")) == (["memlock-limited"], "certain", True)
    assert "memlock-limited" not in explain(NO_MEMORY.format("node02"), "--from", folder).ids
    report = explain(NO_MEMORY.format("node01") + NO_MEMORY.format("node02"), "--from", folder)
    assert (report.first["id"], report.first["hosts"]) == ("memlock-limited", "node01")


def test_a_host_without_a_snapshot_is_named(four):
    folder, _ = save(four)
    report = explain(NO_MEMORY.format("node09"), "--from", folder)
    assert f"{folder} has no snapshot of node09." in report["remarks"] and not report.says("64 KiB")


def test_a_log_without_hosts_gets_the_facts_of_all(four):
    folder, _ = save(four)
    report = explain("NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory\n", "--from", folder)
    assert (report.first["id"], report.first["hosts"]) == ("memlock-limited", "node01")


def test_nodes_that_were_saved_with_their_domain(four):
    (four.folder / "node01.example").symlink_to("node01")
    four.gather("-w", "node01.example", "--save", four.folder / "long")
    report = explain(NO_MEMORY.format("node01"), "--from", four.folder / "long")
    assert (report.first["hosts"], report.says("64 KiB"), report["remarks"]) == ("node01", True, [])


def test_a_redacted_folder_explains_a_log_for_those_who_have_its_key(four):
    log = NO_MEMORY.format("node01")
    assert explain(log, "--from", save(four, "--redact")[0]).says("64 KiB")
    folder, _ = save(four, "--redact", *with_key(four))
    assert explain(log, "--from", folder, *with_key(four)).says("64 KiB")
    assert not explain(log, "--from", folder).says("64 KiB")
