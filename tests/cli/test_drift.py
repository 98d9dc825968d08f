"""What tells an administrator that a cluster has drifted: `diff -w`, --exit-code and the metrics."""

import json
import subprocess

import pytest
from test_site_tools import PROMTOOL
from tool import Report, refusal, run

NARROW = "25 Gb/sec (1X EDR)"


@pytest.fixture
def four(nodes):
    return nodes.healthy(4).with_launchers("ssh")


def drift(nodes, baseline, *arguments, chosen="node[01-04]"):
    done = run("diff", baseline, "-w", chosen, "--format", "json", *arguments, env=nodes.environment)
    assert done.stderr == ""
    return done.returncode, [(change["what"], change["hosts"]) for change in json.loads(done.stdout)["changes"]]


@pytest.mark.parametrize("file", ["", "node01.json"])
def test_a_changed_mtu_counts_with_exit_code(four, file):
    baseline = four.save() / file
    assert drift(four, baseline, "--exit-code") == (0, [])
    four[2].write("sys/class/net/ib0/mtu", 2044)
    changes = [("interface MTU of mlx5_0:1", "node02")]
    assert (drift(four, baseline), drift(four, baseline, "--exit-code")) == ((0, changes), (1, changes))
    assert drift(four, baseline, "--exit-code", chosen="node[03-04]") == (0, [])


def test_exit_code_on_saved_states(four):
    before = four.save()
    four[2].write("sys/class/net/ib0/mtu", 2044)
    after = four.save()
    for name, status in ("", 1), ("node01.json", 0), ("node02.json", 1):
        assert run("diff", before / name, after / name, "--exit-code").returncode == status


def test_time_traffic_and_process_ids_do_not_count(four):
    four[1].process(7, "slurmd").write("sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", 1)
    baseline = four.save()
    saved = json.loads((baseline / "node01.json").read_text())
    saved["node"] |= {"time": 1000, "boot": "an-earlier-one"}
    (baseline / "node01.json").write_text(json.dumps(saved))
    four[1].remove("proc/7").process(8, "slurmd").write(
        "sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", 99
    )
    assert drift(four, baseline, "--exit-code") == (0, [])


def test_new_faults_and_dead_nodes_are_findings(four):
    baseline = four.save()
    four[2].write("dead", "")
    four[3].chmod(0o600, "dev/infiniband/uverbs0")
    report = Report("diff", baseline, "-w", "node[01-04]", env=four.environment)
    assert {(one["id"], one["hosts"]) for one in report["findings"]} == {
        ("node-unreachable", "node02"),
        ("device-permissions", "node03"),
    }


def test_a_live_comparison_needs_one_baseline_and_nodes(four):
    baseline = four.save()
    assert "only one" in refusal("diff", baseline, baseline, "-w", "node01", env=four.environment)
    assert "no node" in refusal("diff", baseline, "-w", "", env=four.environment)
    assert "--nodes" in refusal("diff", baseline / "node01.json", "--launcher", "ssh")


def test_one_narrow_link_among_wide_ones_is_one_warning(four):
    four[2].port("mlx5_0", rate=NARROW)
    report = four.judge()
    assert (report.alarms, report.first["hosts"], report["bad"]) == (["link-degraded"], "node02", "node02")
    assert report.says("3 nodes like it have 100 Gb/s")


def test_links_that_are_all_narrow_stay_a_note(nodes):
    report = nodes.healthy(4, rate=NARROW).judge()
    assert (report.ids, report.alarms, report["bad"]) == (["link-degraded"], [], "")


def test_the_metrics_of_a_cluster(four):
    four[2].port("mlx5_0", rate=NARROW)
    four[3].write("dead", "")
    for chosen, status in ("node01", 0), ("node[01-04]", 2):
        done = run("cluster", "-w", chosen, "--format", "prometheus", env=four.environment)
        subprocess.run([PROMTOOL, "check", "metrics"], input=done.stdout.encode(), check=True)
        assert done.returncode == status
    assert {
        'ibdoctor_cluster_nodes{state="healthy"} 2',
        'ibdoctor_cluster_nodes{state="error"} 0',
        'ibdoctor_cluster_node_bad{node="node01"} 0',
        'ibdoctor_cluster_node_bad{node="node03"} 1',
        'ibdoctor_cluster_finding{node="node02",id="link-degraded",severity="warning"} 1',
    } <= set(done.stdout.splitlines())
