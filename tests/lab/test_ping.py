"""ping from n1 to n2, with real traffic."""

import re

import pytest

import faults
from guest import DEADLINE, within
from report import Report

full = pytest.mark.full
SCHEMES = ["oob", "udcm", "rdmacm"]
QUEUE_PAIRS = "rdma resource show qp | grep -E 'type (RC|UD)'"


def working(report):
    return [trial["scheme"] for trial in report["trials"] if trial["works"]]


def blamed(report):
    return report.cause, report.first["hosts"]


def leaves_nothing(lab):
    for guest in lab.guests:
        guest.until(f"! pgrep -x ibdoctor && ! {QUEUE_PAIRS}")


@pytest.mark.parametrize("before", ["", pytest.param("salloc --quiet --nodes=2 \\", marks=full)], ids=["ssh", "srun"])
def test_all_schemes_connect(lab, n1, before):
    packets, logins = n1.packets(), lab.n2.root("journalctl -u ssh | grep -c Accepted || true")
    report = n1.ibdoctor("ping", "n2", before=before)
    assert (working(report), report.ids, report.transport) == (SCHEMES, [], "rdma")
    assert (lab.n2.root("journalctl -u ssh | grep -c Accepted || true") == logins) == bool(before)
    assert "refuses it on Ethernet" in report["trials"][1]["remark"]
    rdma, tcp = report["speeds"]
    assert (
        tcp["over"] == "TCP" and rdma["latency"]["min_us"] <= rdma["latency"]["median_us"] <= rdma["latency"]["p99_us"]
    )
    # The writes alone are at least eight messages of 64 packets.
    assert n1.packets() - packets >= 8 * 64
    leaves_nothing(lab)


@full
def test_the_sweep_and_all_ports(lab, n1):
    with faults.everywhere(lab, faults.side_address), faults.cards(n1, "eth0", "eth1"), faults.cards(
        lab.n2, "eth1", "eth0"
    ):
        report = n1.ibdoctor("ping", "--all-ports", "n2")
        pairs = {(trial["near"]["port"], trial["far"]["port"]) for trial in report["trials"]}
        assert (pairs, working(report)) == ({("rxe0:1", "rxe1:1"), ("rxe1:1", "rxe0:1")}, 2 * SCHEMES)
    assert re.search(r"1 MiB .* Gb/s +\|#", n1.user("ibdoctor ping --sweep n2").stdout)


@full
def test_a_port_without_an_address(lab, n1, n2):
    with faults.everywhere(lab, faults.cards, "eth1"), faults.side_address(n1):
        assert blamed(n1.ibdoctor("ping", "n2")) == ("rdmacm-no-ip", "n2")


@full
@pytest.mark.parametrize("gids, host", [("1,5", "n2"), ("0,1", "n1")], ids=["empty", "link-local"])
def test_a_wrong_gid_index(n1, gids, host):
    report = n1.ibdoctor("ping", "--gid", gids, "n2")
    assert (blamed(report), working(report)) == (("gid-index-wrong", host), ["rdmacm"])


@full
def test_cards_on_different_networks(n1, n2):
    with faults.side_address(n2), faults.cards(n2, "eth1", "eth0"):
        assert working(n1.ibdoctor("ping", "n2")) == SCHEMES
        report = n1.ibdoctor("ping", "--port", "rxe0", "n2")
    assert blamed(report) == ("wrong-device-selected", "n2") and report.says("use rxe1:1 on n2")


@full
def test_the_udp_port_is_blocked(n1, n2):
    with faults.firewall(n2):
        report = n1.ibdoctor("ping", "n2")
    assert (report.alarms, working(report), report.transport) == (["peer-unreachable"], [], "fails")
    assert report.says("4791")


def test_full_size_frames_are_dropped(n1, n2):
    with faults.firewall(n2, "meta length gt 600"):
        report = n1.ibdoctor("ping", "n2")
    assert (report.alarms, working(report)) == (["mtu-mismatch"], [])


@full
def test_a_small_limit_on_the_far_side(n1, n2):
    with faults.login_limit(n2):
        report = n1.ibdoctor("ping", "n2")
    assert (report.alarms, report.first["hosts"], working(report)) == (["memlock-limited"], "n2", [])


@full
def test_udcm_survives_a_fifth_of_its_packets_being_lost(lab, n1):
    # Not at random, so that no run meets eight losses in a row.
    with faults.everywhere(lab, faults.firewall, "numgen inc mod 5 0"):
        assert "udcm" in working(n1.ibdoctor("ping", "n2"))


@full
def test_ibdoctor_is_absent_on_the_far_side(n1, n2):
    with faults.no_ibdoctor(n2):
        report = n1.ibdoctor("ping", "n2")
    assert blamed(report) == ("node-unreachable", "n2") and report.says("not installed")


@full
@pytest.mark.parametrize("victim, signal", [("n2", "KILL"), ("n1", "INT")])
def test_one_end_dies_in_mid_test(lab, n1, n2, victim, signal):
    # The lab's agent starts commands with SIGINT ignored, as any shell does in the background.
    with n1.start("exec env --default-signal=INT ibdoctor ping --sweep --format json n2") as ping:
        n2.until(f"{QUEUE_PAIRS} | grep -q RTS")
        getattr(lab, victim).root(f"kill -{signal} $(rdma -j resource show qp | jq '.[].pid // empty' | sort -u)")
        ping.wait()
    if victim == "n2":
        assert blamed(Report(ping)) == ("node-unreachable", "n2")
    leaves_nothing(lab)


@full
def test_strangers_do_not_disturb_a_listener(lab, n1, n2):
    with n2.start("ibdoctor ping --listen") as listener:
        assert within(DEADLINE, lambda: "ibdoctor-ticket" in listener.stdout)
        port, token = re.search(r"ticket-(\d+)-(\w+)", listener.stdout).groups()
        assert token not in n2.root("ps -eww -o args")
        strangers = (
            f"exec 3<>/dev/tcp/n2/{port} 4<>/dev/tcp/n2/{port}; printf half >&4; printf %0500d 7 >/dev/tcp/n2/{port}"
        )
        report = n1.ibdoctor("ping", "--ticket", "n2", before=strangers, stdin=listener.stdout)
        assert (working(report), listener.wait().status) == (SCHEMES, 0)
