import json

import pytest
from tool import LOGS, PROJECT, Report, refusal, run

SITE = "etc/ibdoctor.toml"


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_released_format_opens_whole(node, save):
    node.write(SITE, save((PROJECT / "tests/formats/site-1.toml").read_text()))
    site = json.loads(run("snapshot", *node.options()).stdout)["node"]["site"]
    expected = dict(ignore=["port-errors", "pcie-degraded"], fabric="ib", rate=200, active_ports=2, mtu=1500)
    expected |= dict(variables={"UCX_RNDV_THRESH": "8192"}, variables_by_adapter={"mlx5_*": {"UCX_IB_SL": "1"}})
    assert expected.items() <= site.items()


def test_a_lost_rail_is_told_from_an_uncabled_port(node):
    assert node.adapter("mlx5_1", state="down").check().alarms == []
    assert node.write(SITE, "active_ports = 2").check().alarms == ["port-down"]
    assert node.write(SITE, '[hosts."gpu[1-9]"]\nactive_ports = 2').check().alarms == []


def test_a_vanished_card(node):
    assert node.write(SITE, "active_ports = 2").check().says("1 of the 2 expected ports")


def test_the_expected_rate(node):
    assert node.write(SITE, "rate = 200").check().alarms == ["link-degraded"]
    assert node.write(SITE, "rate = 100").check().ids == []
    node.adapter("mlx5_1", rate="40 Gb/sec (4X QDR)")
    assert node.write(SITE, "rate = 100\nactive_ports = 1").check().ids == []


def test_the_fabric_decides_between_two_networks(bare):
    bare.adapter("mlx5_0", link="Ethernet", interface="eth0", address="198.51.100.7")
    bare.adapter("mlx5_1", link="Ethernet", interface="eth1", address="192.0.2.7").setenv(UCX_NET_DEVICES="mlx5_0:1")
    assert bare.check().ids == []
    report = bare.write(SITE, 'fabric = "192.0.2.0/24"').check()
    assert (report.ids, report.best) == (["wrong-device-selected"], ["mlx5_1:1"])
    assert bare.write(SITE, 'fabric = "ib"').check().ids == ["port-down"]


def test_ignoring(node, tmp_path):
    node.chmod(0o666, "dev/infiniband/umad0")
    assert node.check("--ignore", "port-down,management-device-exposed").ids == []
    assert "no rule 'port-dwn'" in refusal("check", *node.options(), "--ignore", "port-dwn")
    (tmp_path / "site").write_text('ignore = ["management-device-exposed", "wrong-device-selected", "future"]')
    report = node.check("--config", tmp_path / "site")
    assert report.ids == [] and "'future', which is no rule" in report["remarks"][0]
    assert Report("explain", LOGS / "ethernet-card.log", "--config", tmp_path / "site").ids == []


@pytest.mark.parametrize(
    "text, cause",
    [
        ("rate = ", ":1: "),
        ('\nrate = "200 Gb/s"', ":2: 'rate' must be a positive number"),
        ("active_port = 8", "did you mean active_ports?"),
        ('fabric = "myrinet"', "names no fabric"),
        ('ignore = "port-errors"', "must be a list"),
        ('[hosts."n[9-1]"]', "bad range"),
        ("[hosts.other]\nrate = -1", ":2: 'rate'"),
        ("schema = 2", "newer ibdoctor"),
    ],
)
def test_a_mistake_names_its_line(node, text, cause):
    assert cause in refusal("check", *node.write(SITE, text).options())
