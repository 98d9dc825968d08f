import pytest
import reports


@pytest.mark.parametrize(
    "name, value",
    [
        ("UCX_NET_DEVICES", "mlx4_0:1"),
        ("UCX_NET_DEVICES", "mlx5_0"),
        ("UCX_NET_DEVICES", "mlx5_0:2"),
        ("OMPI_MCA_btl_openib_if_include", "mlx4_0"),
        ("NCCL_IB_HCA", "=mlx5"),
        ("MV2_IBA_HCA", "mlx4_0"),
        ("FI_VERBS_DEVICE_NAME", "mlx4"),
    ],
)
def test_an_absent_device(node, name, value):
    report = node.setenv(**{name: value}).check()
    assert report.alarms == ["configured-device-absent"]
    assert node.follow(report.first).check().ids == []


@pytest.mark.parametrize(
    "name, value",
    [
        ("UCX_NET_DEVICES", "all"),
        ("UCX_NET_DEVICES", "mlx5_0:1,mlx5_1:1"),
        ("NCCL_IB_HCA", "mlx5"),
        ("NCCL_IB_HCA", "^mlx4"),
    ],
)
def test_lists_that_work(node, name, value):
    assert node.setenv(**{name: value}).check().alarms == []


def test_a_setting_for_a_stack_that_is_not_there_raises_no_alarm(node):
    assert node.use("openmpi@3.1.6").setenv(UCX_NET_DEVICES="mlx4_0:1").check().alarms == []


def test_a_setting_that_names_the_ethernet_card(bare):
    report = reports.ethernet_card(bare).use().setenv(UCX_NET_DEVICES="mlx4_0:1").check()
    assert report.ids == ["wrong-device-selected"]
    assert bare.follow(report.first).check().ids == [] and bare.environment["UCX_NET_DEVICES"] == "mlx4_1:1"


def test_a_side_card_that_does_no_harm(bare):
    assert reports.ethernet_card(bare).use().check().ids == []
    report = bare.use("openmpi@3.0.0").check()
    assert (report.ids, report.alarms, report.transport) == (["wrong-device-selected"], [], "rdma")


def test_a_slower_port_of_the_same_fabric_is_not_wrong(node):
    assert node.adapter("mlx4_0", rate="56 Gb/sec (4X FDR)").setenv(UCX_NET_DEVICES="mlx4_0:1").check().ids == []


def test_rdmacm_with_an_address_or_a_port_without_rdmacm(bare):
    assert reports.rdmacm_without_address(bare).setenv(OMPI_MCA_btl_openib_cpc_include="rdmacm,oob").check().ids == []
    bare.setenv(OMPI_MCA_btl_openib_cpc_include="rdmacm").port("mthca0", interface="ib0", address="192.0.2.5")
    assert bare.check().ids == []


def test_tcp_is_folded_under_its_cause(bare):
    report = reports.rdmacm_without_address(bare).check()
    assert (report.transport, report["findings"][1]["id"], report["findings"][1]["caused_by"]) == (
        "tcp",
        "tcp-fallback",
        "rdmacm-no-ip",
    )


def test_the_policy_matters_only_without_ucx(node):
    assert node.use("openmpi@4.1.4", "ucx@1.13.1").check().alarms == []
    assert node.use("openmpi@3.1.6").check().ids == []
    report = node.use("openmpi@4.1.4").check()
    assert report.alarms == ["openib-disabled-by-policy", "tcp-fallback"]
    assert node.follow(report.first).check().ids == []


def test_allow_ib_is_never_advised_beside_ucx(bare):
    findings = reports.ucx_without_ib_ucm(bare).check()["findings"]
    assert [step for finding in findings for step in finding["fix"] if "allow_ib" in step["shell"]] == []


def test_allow_ib_beside_ucx_is_a_warning_after_4_0_and_fine_with_ob1(bare):
    assert reports.allow_ib_beside_ucx(bare).use("openmpi@4.1.4", "ucx@1.13.1").check().first["severity"] == "warning"
    assert bare.setenv(OMPI_MCA_pml="ob1").check().ids == []
