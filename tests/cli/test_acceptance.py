"""`cluster --ping`: its launches, on loopback, and its judgement of measurements that were saved."""

import json
import shutil

import pytest
from loopback import Loopback
from tool import PROJECT, Report

CARD = "sys/class/infiniband/mlx5_0"


def measured_pairs(folder):
    pings = [json.loads(line) for line in (folder / "pings.jsonl").read_text().splitlines()]
    assert all(ping["lost"] == "" and ping["speeds"][-1]["over"] == "TCP" for ping in pings)
    return len(pings)


def test_one_launch_serves_all_rounds(tmp_path):
    cluster = Loopback(tmp_path, 6)
    cluster.ping("--save", tmp_path / "saved")
    assert (measured_pairs(tmp_path / "saved"), len(cluster.launches())) == (8, 2)


def test_without_agents_each_end_is_launched(tmp_path):
    cluster = Loopback(tmp_path, 2)
    (tmp_path / "no-agents").touch()
    cluster.ping("--save", tmp_path / "saved")
    assert (measured_pairs(tmp_path / "saved"), len(cluster.launches())) == (1, 4)


def ping_line(near, far, gbps, latency=1.5):
    end = dict(device="mlx5_0", port=1)
    speed = dict(over="mlx5_0:1 - mlx5_0:1", gbps=gbps, link_gbps=100, ports=dict(near="mlx5_0:1", far="mlx5_0:1"))
    speed["latency"] = dict(bytes=2, least=latency, median=latency, p99=latency)
    hosts = dict(near=f"node{near:02}", far=f"node{far:02}")
    trial = dict(ports=dict(near=end, far=end), scheme="oob")
    return json.dumps(dict(schema=1, hosts=hosts, round=1, trials=[trial], speeds=[speed])) + "\n"


def judged(nodes, speed_of):
    saved = nodes.save()
    pairs = [(1, 2), (3, 4), (2, 3), (1, 4), (1, 3), (2, 4)]
    (saved / "pings.jsonl").write_text("".join(ping_line(*pair, *speed_of(pair)) for pair in pairs))
    report = Report("cluster", "--from", saved)
    return [(one["id"], one["hosts"], one["confidence"]) for one in report["findings"] if one["severity"] != "note"]


@pytest.mark.parametrize(
    "site, speed, confidence",
    [
        ("", (92, 1.5), None),
        ("", (30, 1.5), "likely"),
        ("", (92, 25_000), "likely"),
        ("min_gbps = 95", (92, 1.5), "certain"),
        ("min_gbps = 90\nmax_latency_us = 2", (92, 1.5), None),
        ("max_latency_us = 1.2", (92, 1.5), "certain"),
        ("max_latency_us = 30000", (92, 25_000), None),
    ],
)
def test_a_fabric_that_is_slow_throughout(nodes, site, speed, confidence):
    for tree in nodes.healthy(4).values():
        tree.write("etc/ibdoctor.toml", site)
    assert judged(nodes, lambda _: speed) == [("bandwidth-low", "node[01-04]", confidence)] * bool(confidence)


def test_a_narrow_slot_lowers_what_is_expected(nodes):
    for tree in nodes.healthy(4).values():
        for name in "max", "current":
            tree.write(f"{CARD}/device/{name}_link_width", 8).write(f"{CARD}/device/{name}_link_speed", "8.0 GT/s PCIe")
    assert "bandwidth-low" not in str(judged(nodes, lambda _: (45,)))
    assert "bandwidth-low" in str(judged(nodes, lambda _: (20,)))


def test_one_slow_node_is_blamed_alone(nodes):
    findings = judged(nodes.healthy(4), lambda pair: (20 if 3 in pair else 92,))
    assert [hosts for _, hosts, _ in findings] == ["node03"]


def test_the_first_format_opens_and_a_damaged_line_is_named(nodes):
    for number in 1, 2:
        nodes.bare(number).write("proc/sys/kernel/hostname", f"n{number}")
        nodes[number].adapter("rxe0", link="Ethernet", interface="eth0", address=f"192.0.2.{number}")
    saved = nodes.save()
    shutil.copy(PROJECT / "tests/formats/pings-1.jsonl", saved / "pings.jsonl")
    with open(saved / "pings.jsonl", "a") as pings:
        pings.write('{"schema": 2}\n{"sche')
    report = Report("cluster", "--from", saved)
    assert [(pair["state"], pair["speed"]["gbps"] > 0) for pair in report["pairs"]] == [("works", True)]
    assert "Skipped 2 lines" in str(report["remarks"])
