"""`fix -w` repairs many nodes through a launcher, and `--undo --only` takes back one repair."""

import json
import os
import threading

import pytest
from repairs import DROP_IN, EVERYTHING, JOURNAL, MCA_FILE, ROOT, contents, with_many_faults
from tool import PROJECT, refusal, run
from tree import KIB

VERBS = "dev/infiniband/uverbs0"


def with_small_daemon(tree, pid=1412, name="slurmd"):
    tree.write("var/lib/x", "").process("self", "sh", **ROOT)
    return tree.process(pid, name, 64 * KIB, unit=f"{name}.service", uid=0)


@pytest.fixture
def four(nodes):
    """The last is healthy."""
    nodes.healthy(4).with_launchers("ssh", "clush", "srun", "sinfo")
    for number in 1, 2, 3:
        with_small_daemon(nodes[number], 1400 + number)
    return nodes


def fix(nodes, *arguments):
    (nodes.folder / "launches").write_text("")
    done = run("fix", "-w", "node[01-04]", "--format", "json", *arguments, env=nodes.environment)
    assert done.stderr == ""
    report = json.loads(done.stdout)
    return report | {"status": done.returncode, "of": {node["host"]: node["outcome"] for node in report["nodes"]}}


def everything(nodes):
    return {number: contents(tree.root) for number, tree in nodes.items()}


def changed(nodes, before):
    return [number for number, now in everything(nodes).items() if now != before[number]]


def test_one_folded_plan_changes_nothing(four):
    four[3].chmod(0o600, VERBS)
    before = everything(four)
    report = fix(four)
    assert [(one["id"], one["state"], one["hosts"]) for one in report["repairs"]] == [
        ("memlock-limited", "ready", "node[01-03]"),
        ("device-permissions", "ready", "node03"),
    ]
    assert (report["status"], report["of"]["node04"], changed(four, before)) == (2, "nothing to repair", [])
    text = run("fix", "-w", "node[01-04]", env=four.environment).stdout
    assert text.count("+LimitMEMLOCK=infinity") == 1 and "node[01-03]" in text and "Nothing was changed" in text


@pytest.mark.parametrize(
    "launcher, launches", [("clush", "node02 node03"), ("srun", "node02 node03"), ("ssh", "node02|node03")]
)
def test_one_node_is_tried_before_the_rest_and_all_are_taken_back(four, launcher, launches):
    before = everything(four)
    report = fix(four, "--apply", "--launcher", launcher, "--fanout", 1)
    assert "|".join(four.launches()).replace(" --partition=batch", "").endswith("|node01|" + launches)
    assert (report["status"], report["tried_first"], changed(four, before)) == (1, "node01", [1, 2, 3])
    report = fix(four, "--undo", "--launcher", launcher)
    assert (report["status"], changed(four, before)) == (0, [])
    assert list(report["of"].values()) == ["taken back"] * 3 + ["nothing to take back"]


def test_each_different_repair_of_one_rule_is_tried(four):
    with_small_daemon(four[3].remove("proc/1403"), name="pbs_mom")
    assert fix(four, "--apply")["tried_first"] == "node[01,03]"


def test_a_failure_on_the_first_node_spares_the_rest(four):
    four[1].write(JOURNAL, "damaged")
    before = everything(four)
    report = fix(four, "--apply")
    assert (report["status"], changed(four, before), "damaged" in report["of"]["node01"]) == (2, [], True)
    assert "nothing was changed on node[02-03]" in report["remarks"][0]


def lose_port_by_repair(tree):
    """Its state is a pipe, which says 'down' once there is a journal."""
    state = tree.root / "sys/class/infiniband/mlx5_0/ports/1/state"

    def renew():
        os.mkfifo(state.with_name("next"))
        state.with_name("next").rename(state)

    def answer():
        while True:
            with open(state, "w") as pipe:
                renew()
                pipe.write("1: DOWN" if (tree.root / JOURNAL).exists() else "4: ACTIVE")

    renew()
    threading.Thread(target=answer, daemon=True).start()


@pytest.mark.parametrize("options", [(), ("--only", "memlock-limited")])
def test_harm_to_the_first_node_spares_the_rest(four, options):
    lose_port_by_repair(four[1])
    before = everything(four)
    report = fix(four, "--apply", *options)
    assert (report["status"], changed(four, before)) == (2, [1])
    assert report["of"]["node01"].startswith("new since the repair: port-")
    assert "fix -w node01 --undo" in report["remarks"][1]


@pytest.mark.parametrize("fault", ["dead", "garbage"])
def test_a_node_without_an_answer_is_named_and_not_tried(four, fault):
    four[1].write(fault, "")
    before = everything(four)
    report = fix(four, "--apply")
    assert (report["status"], report["tried_first"], changed(four, before)) == (2, "node02", [2, 3])
    assert report["of"]["node01"].startswith("no answer")


def test_one_repair_is_taken_back_and_the_other_stays(four):
    four[3].chmod(0o600, VERBS)
    before = everything(four)
    fix(four, "--apply")
    report = fix(four, "--undo", "--only", "device-permissions")
    assert [host for host, outcome in report["of"].items() if outcome == "taken back"] == ["node03"]
    assert contents(four[3].root)[VERBS] == before[3][VERBS] and (four[3].root / DROP_IN).exists()
    assert (
        f"On node[01-03]:\n  took back /{DROP_IN}"
        in run("fix", "-w", "node[01-04]", "--undo", env=four.environment).stdout
    )
    assert changed(four, before) == []


def test_a_file_that_was_edited_since_is_kept(four):
    fix(four, "--apply")
    four[2].write(DROP_IN, "# ours")
    report = fix(four, "--undo")
    assert (report["status"], report["of"]["node02"]) == (1, "not all taken back")
    assert (four[2].root / DROP_IN).read_text() == "# ours\n"


def test_repairs_are_taken_back_one_by_one(node):
    before = contents(with_many_faults(node).root)
    run("fix", *node.options(), "--apply", *EVERYTHING)
    for rule in EVERYTHING[-1].split(","):
        assert (node.root / JOURNAL).exists()
        assert contents(node.root)[MCA_FILE] != before[MCA_FILE]
        done = run("fix", "--root", node.root, "--undo", "--only", rule)
        assert (done.returncode, "took back" in done.stdout) == (0, True)
    assert contents(node.root) == before


def test_an_old_journal_is_only_taken_back_as_a_whole(four):
    four[1].write(JOURNAL, (PROJECT / "tests/formats/journal-1.json").read_text())
    four[1].write(DROP_IN, "[Service]\nLimitMEMLOCK=infinity")
    report = fix(four, "--undo", "--only", "memlock-limited")
    assert report["of"]["node01"] == "nothing taken back" and "whole --undo" in report["repairs"][0]["remarks"][0]
    assert (four[1].root / DROP_IN).exists()
    fix(four, "--undo")
    assert not (four[1].root / DROP_IN).exists()


def test_what_would_reach_the_wrong_nodes_is_refused(four):
    assert "no node" in refusal("fix", "-w", "", env=four.environment)
    assert "--nodes" in refusal("fix", "--launcher", "ssh", env=four.environment)
    assert "{host}" in refusal("fix", "-w", "node01", "--launcher", "env", env=four.environment)
