import os
import threading

import pytest

CARD = "sys/class/infiniband/mlx5_0"
PORT = f"{CARD}/ports/1"


@pytest.fixture
def roce(bare):
    return bare.adapter("mlx5_0", link="Ethernet", interface="eth0", address="192.0.2.7")


def test_a_link_below_its_sibling(node):
    report = node.adapter("mlx5_1", rate="25 Gb/sec (1X EDR)").check()
    assert (report.alarms, report.best) == (["link-degraded"], ["mlx5_0:1"])
    node.write("sys/class/infiniband/mlx5_1/board_id", "MT_0000000008")
    assert node.check().alarms == []


@pytest.mark.parametrize(
    "width, speed, severities",
    [(4, "16.0 GT/s PCIe", ["warning"]), (16, "5 GT/s", ["warning"]), (8, "16.0 GT/s", ["note"]), (16, "8.0 GT/s", [])],
)
def test_pcie(node, width, speed, severities):
    node.write(f"{CARD}/device/max_link_width", 16).write(f"{CARD}/device/max_link_speed", "16.0 GT/s PCIe")
    node.write(f"{CARD}/device/current_link_width", width).write(f"{CARD}/device/current_link_speed", speed)
    assert [(f["id"], f["severity"]) for f in node.check()["findings"]] == [("pcie-degraded", s) for s in severities]
    (node.root / CARD / "device/physfn").symlink_to("../0000:01:00.1")
    assert node.check().ids == []


def test_error_totals_are_a_note_and_congestion_is_nothing(node):
    assert node.write(f"{PORT}/counters/port_xmit_wait", 999).check().ids == []
    report = node.write(f"{PORT}/counters/symbol_error", 7).check("--interval", "0.01")
    assert (report.ids, report.alarms) == (["port-errors"], [])


def test_rising_errors_are_a_warning(node):
    counter = node.remove(f"{PORT}/counters/symbol_error").root / PORT / "counters/symbol_error"
    os.mkfifo(counter)

    def count_up_after_the_first_read():
        with open(counter, "w") as pipe:
            node.write("next", 12).root.joinpath("next").rename(counter)
            pipe.write("7\n")

    threading.Thread(target=count_up_after_the_first_read, daemon=True).start()
    report = node.check("--interval", "0.01")
    assert report.alarms == ["port-errors"] and report.says("symbol_error +5")


@pytest.mark.parametrize("name", ["UCX_IB_GID_INDEX", "NCCL_IB_GID_INDEX", "OMPI_MCA_btl_openib_gid_index"])
@pytest.mark.parametrize("index, severity", [("3", "error"), ("0", "warning")])
def test_a_wrong_gid_index(roce, name, index, severity):
    report = roce.setenv(**{name: index}).check()
    assert (report.ids, report.first["severity"]) == (["gid-index-wrong"], severity)
    assert roce.follow(report.first).check().ids == []


def test_gid_indexes_that_work(roce):
    assert roce.setenv(UCX_IB_GID_INDEX="auto", NCCL_IB_GID_INDEX="-1", FI_VERBS_GID_IDX="1").check().ids == []


def test_nccl_ignores_the_gid_index_on_infiniband(node):
    assert node.setenv(NCCL_IB_GID_INDEX="3", UCX_IB_GID_INDEX="0").check().ids == []


@pytest.mark.parametrize(
    "name, wrong, right",
    [
        ("UCX_IB_PKEY", "0x2", "0x1"),
        ("UCX_IB_PKEY", "0x8001", "auto"),
        ("OMPI_MCA_btl_openib_pkey", "2", "0x8001"),
        ("NCCL_IB_PKEY", "5", "1"),
    ],
)
def test_partition_keys(node, name, wrong, right):
    report = node.write(f"{PORT}/pkeys/1", "0x8001").setenv(**{name: wrong}).check()
    assert report.ids == ["pkey-mismatch"]
    assert node.follow(report.first).check().ids == node.setenv(**{name: right}).check().ids == []


def test_limited_membership(node):
    assert node.write(f"{PORT}/pkeys/0", "0x7fff").check().first["scope"] == "fabric"
    assert node.write(f"{PORT}/pkeys/1", "0x8001").check().ids == []
    report = node.use("openmpi@3.1.6").check()
    assert report.ids == ["pkey-mismatch"] and node.follow(report.first).check().ids == []


def test_mtu(roce):
    assert roce.adapter("mlx5_1", link="Ethernet", interface="eth1", address="192.0.2.8").check().ids == []
    report = roce.setenv(UCX_IB_PATH_MTU="4096").check()
    assert report.ids == ["mtu-mismatch"] and roce.follow(report.first).check().ids == []
    assert roce.write("sys/class/net/eth1/mtu", 9000).check().says("ip link set eth0 mtu 9000")
    assert roce.write("sys/class/net/eth0/mtu", 9000).check().ids == []
    assert roce.write("etc/ibdoctor.toml", "mtu = 4200").check().ids == ["mtu-mismatch"]


def test_the_default_prefix_matters_on_separate_fabrics(node):
    assert node.adapter("mlx5_1").use("openmpi@3.1.6").check().ids == []
    assert node.write(f"{PORT}/sm_lid", "0x9").check().alarms == ["subnet-prefix-default"]
    assert node.write(f"{PORT}/gids/0", "fe80:0000:0000:0001:0200:5eff:fe00:0001").check().ids == []


def test_a_bond_has_the_address_of_its_master(bare):
    bare.adapter("mlx5_bond_0", link="Ethernet", interface="eth0").interface("bond0", "192.0.2.7")
    (bare.root / "sys/class/net/eth0/master").symlink_to("../bond0")
    report = bare.check()
    assert (report.ids, report["ports"][0]["addresses"]) == ([], ["192.0.2.7/24"])


def test_a_renamed_device_is_known_by_its_driver(bare):
    assert bare.adapter("ibp59s0", "mlx5").check().ids == []
    assert bare.remove("etc/libibverbs.d/mlx5.driver").check().says("driver mlx5")


def test_iwarp_needs_an_address_and_no_subnet_manager(bare):
    bare.adapter("cxgb4_0", "cxgb4", link="Ethernet", interface="eth0").use("openmpi@3.1.6")
    assert bare.check().ids == ["rdmacm-no-ip", "tcp-fallback"]
    report = bare.port("cxgb4_0", link="Ethernet", interface="eth0", address="192.0.2.7").check()
    assert (report.ids, report.transport, report["ports"][0]["link"]) == ([], "rdma", "iWARP")


def test_qib_has_a_device_node_of_its_own(bare):
    assert bare.adapter("qib0").write("dev/ipath", "", 0o666).check().ids == []
    report = bare.chmod(0o600, "dev/ipath").check()
    assert report.ids == ["device-permissions"] and bare.follow(report.first).check().ids == []
