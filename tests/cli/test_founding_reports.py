import pytest
import reports
from tool import LOGS, Report, explain, run

NODES = [
    (reports.slurm_memlock, "memlock-limited"),
    (reports.ethernet_card, "wrong-device-selected"),
    (reports.rdmacm_without_address, "rdmacm-no-ip"),
    (reports.ucx_without_ib_ucm, "kernel-module-missing"),
    (reports.allow_ib_beside_ucx, "openib-ucx-conflict"),
    (reports.udev_rule_lost, "device-permissions"),
]


@pytest.mark.parametrize("build, cause", NODES)
def test_the_cause_comes_first_and_its_fix_clears_the_node(bare, build, cause):
    report = build(bare).check()
    assert (report.first["id"], report.first["severity"]) == (cause, "error")
    after = bare.follow(report.first).check()
    assert after.alarms == []
    assert after.transport == "rdma"


@pytest.mark.parametrize("build, cause", NODES)
def test_a_snapshot_gives_the_same_report(bare, build, cause, tmp_path):
    build(bare)
    assert run("snapshot", *bare.options(), "-o", tmp_path / "saved.json").returncode == 0
    assert Report("check", "--from", tmp_path / "saved.json") == bare.check()


@pytest.mark.parametrize(
    "log, ids, confidence, hosts",
    [
        (
            "no-connection-scheme",
            ["memlock-limited", "wrong-device-selected", "kernel-module-missing"],
            "possible",
            "node07",
        ),
        ("ethernet-card", ["wrong-device-selected"], "certain", "cn12"),
        ("rdmacm-without-address", ["rdmacm-no-ip", "tcp-fallback"], "certain", "cn01"),
        ("ucx-needs-ib-ucm", ["kernel-module-missing", "openib-disabled-by-policy"], "certain", "cn03"),
        ("allow-ib-beside-ucx", ["openib-ucx-conflict"], "likely", "cn03"),
        ("platform-mpi-closed-nodes", ["device-permissions"], "likely", "cn05"),
    ],
)
def test_logs(log, ids, confidence, hosts):
    report = Report("explain", LOGS / f"{log}.log")
    assert (report.ids, report.first["confidence"], report.first["hosts"]) == (ids, confidence, hosts)


def test_pastes_say_which_port_to_use_on_which_node():
    steps = Report("explain", LOGS / "ethernet-card.log").first["fix"]
    assert [(step["text"].split()[-1], step["shell"]) for step in steps[:2]] == [
        ("cn11", "export OMPI_MCA_btl_openib_if_include=mlx4_0:1"),
        ("cn12", "export OMPI_MCA_btl_openib_if_include=mlx4_1:1"),
    ]


def test_the_nodes_facts_settle_an_ambiguous_log(bare):
    report = Report("explain", LOGS / "no-connection-scheme.log", "--root", reports.slurm_memlock(bare).root)
    assert (report.ids, report.first["confidence"]) == (["memlock-limited"], "certain")
    assert report.says("slurmd.service") and report.says("No OpenFabrics")


def test_a_healthy_node_rules_the_suspects_out(node):
    report = Report("explain", LOGS / "no-connection-scheme.log", "--root", node.root)
    assert report.ids == [] and "rule out memlock-limited" in report["remarks"][0]


def test_a_healthy_node_does_not_undo_what_the_job_reported(node):
    assert explain("libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.", "--root", node.root).ids == [
        "memlock-limited"
    ]


def test_a_crash_that_ucx_merely_reports_is_not_ours():
    assert explain((LOGS / "allow-ib-beside-ucx.log").read_text().split("\n", 1)[1]).ids == []


def test_latency_alone_is_only_a_hint():
    report = explain("  0:       1 bytes   2011 times -->      0.15 Mbps in      49.80 usec")
    assert (report.ids, report.alarms, report.transport) == (["tcp-fallback"], [], "unknown")
    assert explain("  0:       1 bytes   2011 times -->      4.20 Mbps in       1.80 usec").ids == []


def test_an_unknown_log_gets_advice():
    assert "UCX_LOG_LEVEL=info" in " ".join(explain("step 1 done\n")["remarks"])
