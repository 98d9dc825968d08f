"""Odd files in a tree cost one fact each, and nothing of this host gets in."""

import os

import pytest
from tool import run

PORT = "sys/class/infiniband/mlx5_0/ports/1"


@pytest.mark.parametrize("text", ["", "garbage", "\x00\x01", "9" * 400, "nan"])
def test_an_odd_file_costs_one_fact(node, text):
    for name in ("rate", "phys_state", "sm_lid", "gids/0", "pkeys/0", "counters/symbol_error"):
        node.write(f"{PORT}/{name}", text)
    report = node.check()
    assert (report.ids, report.best) == ([], ["mlx5_0:1"])


def test_a_hanging_file_is_reported_and_the_rest_is_read(node):
    os.mkfifo(node.remove(f"{PORT}/rate").root / PORT / "rate")
    report = node.check()
    assert report.ids == ["adapter-driver-fault"] and report.says(f"{PORT}/rate")
    assert (report["ports"][0]["state"], report["ports"][0]["gbps"]) == ("active", None)


def test_links_do_not_lead_out_of_the_tree(node, tmp_path):
    (tmp_path / "outside").write_text("1: DOWN\n")
    for target in (tmp_path / "outside", "../" * 30 + str(tmp_path / "outside"), "state"):
        (node.remove(f"{PORT}/*state").root / PORT / "state").symlink_to(target)
        assert node.check()["ports"][0]["state"] == "unknown"
        (node.root / PORT / "state").unlink()


def test_links_that_were_saved_as_files_are_followed(node):
    (node.root / "sys/class/infiniband/mlx5_0").rename(node.root / "sys/devices/mlx5_0")
    assert node.write("sys/class/infiniband/mlx5_0", "../../devices/mlx5_0").check().best == ["mlx5_0:1"]


def test_our_own_environment_stays_out(node):
    assert run("check", *node.options(), env={"UCX_NET_DEVICES": "mlx4_9:1"}).returncode == 0


def test_addresses_come_from_the_routing_tables(node):
    node.remove("sos_commands").write("proc/net/fib_trie", "  |-- 192.0.2.9\n     /32 host LOCAL")
    node.write("proc/net/route", "Iface Destination Gateway\nib0\t000200C0\t00000000\t0001\t0\t0\t0\t00FFFFFF\t0\t0\t0")
    assert node.check()["ports"][0]["addresses"] == ["192.0.2.9/24"]


def test_text_from_a_tree_stays_text(node):
    node.write("proc/sys/kernel/hostname", "evil\x1b]0;x\x07").setenv(UCX_NET_DEVICES="\x1b[2J:1")
    assert not set(run("check", *node.options()).stdout) & set("\x1b\x07")
