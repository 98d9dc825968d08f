"""What each counter means, shown through `diff`, which reads them twice."""

import json
import subprocess

import pytest
from counting import set_counters
from test_site_tools import PROMTOOL
from tool import Report, run

TERABYTE = 10**12 // 4  # in words


def between(node, before, after, change=lambda node: node):
    """The report on two readings, five minutes apart."""
    first = json.loads(run("snapshot", "--root", set_counters(node, **before).root).stdout)
    first["node"]["time"] -= 300
    (path := node.root.parent / "before.json").write_text(json.dumps(first))
    report = Report("diff", path, "--root", change(set_counters(node, **after)).root)
    assert report["changes"] == []
    return report


@pytest.mark.parametrize(
    "rises, alarm",
    [
        (dict(symbol_error=40), "port-errors"),
        (dict(symbol_error=40, port_xmit_data=100 * TERABYTE), None),
        (dict(link_error_recovery=1, port_xmit_data=100 * TERABYTE), "port-errors"),
        (dict(link_downed=1, port_xmit_discards=500), "link-flapping"),
        (dict(packet_seq_err=900, port_xmit_packets=10**6), "port-errors"),
        (dict(packet_seq_err=900, port_xmit_packets=10**9), None),
        (dict(local_ack_timeout_err=80, port_xmit_packets=10**6), None),
        (dict(completer_retry_err=9, sent_pkts=800, rcvd_pkts=800), "port-errors"),
        (dict(completer_retry_err=9, sent_pkts=9), None),
        (dict(completer_retry_err=5, duplicate_request=5, sent_pkts=525, rcvd_pkts=525), None),
        (dict(completer_retry_err=40, duplicate_request=40, sent_pkts=525, rcvd_pkts=525), "port-errors"),
        (dict(local_ack_timeout_err=16, req_cqe_error=2, port_rcv_packets=900), None),
        (dict(seq_err_naks_rcvd=900, tx_pkts=10**6), "port-errors"),
        (dict(tcpRetransSegs=900, ip4OutPkts=10**6), "port-errors"),
        (dict(rx_drops=900, rx_pkts=10**6), "port-errors"),
        (dict(retrans_pkts=900, tx_pkts=10**6), None),
        (dict(out_of_seq_request=9, completer_retry_err=9, sent_pkts=400), "port-errors"),
        (dict(out_of_buffer=10**6, rnr_nak_retry_err=10**5, req_remote_access_errors=9), None),
        (dict(port_xmit_discards=500), "fabric-congested"),
        (dict(port_xmit_wait=10**9, port_xmit_data=10**7), "fabric-congested"),
        (dict(port_xmit_wait=10**9, port_xmit_data=TERABYTE), None),
        (dict(port_xmit_data=TERABYTE, port_rcv_data=TERABYTE), None),
    ],
)
def test_what_a_rise_means(node, rises, alarm):
    report = between(node, dict.fromkeys(rises, 0), rises)
    assert report.alarms == [alarm] * bool(alarm)
    assert not alarm or report.says(f"{next(iter(rises))} +")


def test_damage_blames_the_cable_and_loss_does_not(node):
    assert between(node, dict(symbol_error=0), dict(symbol_error=99)).says("replace the cable")
    assert not between(node, dict(out_of_sequence=0), dict(out_of_sequence=99)).says("replace the cable")


def test_a_reset_and_a_reboot_are_no_rise(node):
    assert between(node, dict(symbol_error=500), dict(symbol_error=300)).alarms == []
    assert between(node, dict(link_downed=0, port_rcv_data=900), dict(link_downed=1, port_rcv_data=4)).alarms == []
    boot = "proc/sys/kernel/random/boot_id"
    node.write(boot, "first")
    assert between(node, dict(link_downed=0), dict(link_downed=1), lambda node: node.write(boot, "next")).alarms == []


def test_the_carrier_counts_for_ethernet(bare):
    bare.adapter(link="Ethernet", interface="eth0", address="192.0.2.7").write("sys/class/net/eth0/carrier_changes", 2)
    report = between(bare, {}, {}, lambda node: node.write("sys/class/net/eth0/carrier_changes", 8))
    assert report.alarms == ["link-flapping"] and report.says("3 times")
    assert bare.check().ids == []


def test_a_counter_at_its_maximum_cannot_still_rise(node):
    assert set_counters(node, link_error_recovery=254).check().says("still rise")
    report = set_counters(node, link_error_recovery=255).check()
    assert not report.says("still rise") and report.says("perfquery -R")
    assert set_counters(node, link_error_recovery=0).check().ids == []


def test_a_past_drop_is_a_note(node):
    report = set_counters(node, link_downed=1).check()
    assert (report.ids, report.alarms) == (["link-flapping"], [])


def test_prometheus_gets_counters(node):
    set_counters(node, port_xmit_data=2**61 + 1, tx_bytes=5, link_downed=255, out_of_sequence=3, lifespan=12)
    text = run("check", "--format", "prometheus", "--root", node.root).stdout
    assert f'ibdoctor_port_transmit_bytes_total{{port="mlx5_0:1"}} {2**63 + 4}\n' in text
    assert 'ibdoctor_port_events_total{port="mlx5_0:1",counter="out_of_sequence",meaning="loss"} 3\n' in text
    assert 'saturated{port="mlx5_0:1",counter="link_downed"' in text and "lifespan" not in text
    subprocess.run([PROMTOOL, "check", "metrics"], input=text.encode(), check=True)
