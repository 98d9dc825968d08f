"""Each kind of real machine: healthy, through `run`, and with a fault put in."""

import json
import os

import machines
import pytest
from machines import ETHERNET, HGX_RAILS, Machine
from tool import Report, run
from tree import KIB, Tree

ON_VERBS = [
    machines.dgx_h100,
    machines.dgx_h100_with_ethernet_storage,
    machines.hgx_b200,
    machines.hgx_b200_as_root_sees_it,
    machines.connectx_8,
    machines.rail_isolated_roce,
    machines.roce_lag,
    machines.pod,
    machines.host_of_virtual_functions,
    machines.azure,
    machines.broadcom,
    machines.intel_e810,
    machines.socket_direct,
]
STACKS = "mpich@4.2.0", "ucx@1.20.0", "nccl@2.27.7"


def built(bare, kind, *arguments, flags="fpu", **options):
    kind(machine := Machine(bare.use(*STACKS), flags), *arguments, **options)
    return machine


@pytest.fixture
def dgx(bare):
    return built(bare, machines.dgx_h100)


def plan(tree, *options):
    done = run("run", "--dry-run", "--format", "json", *tree.options(), *options)
    assert done.returncode == 0
    return json.loads(done.stdout)


def drains(tree):
    return run("health", "--root", tree.root).returncode != 0


def roles(report):
    return {port["name"]: port["role"] for port in report["ports"]}


@pytest.mark.parametrize("kind", ON_VERBS)
def test_a_healthy_machine_keeps_its_rails_and_a_fault_comes_first(bare, tmp_path, kind):
    rails = built(bare, kind).rails
    report = bare.check()
    assert (report.alarms, report.transport, report.best, drains(bare)) == ([], "rdma", rails, False)
    assert report["verdict"]["ports"] == rails == [name for name, role in roles(report).items() if role == "rail"]
    run("snapshot", *bare.options(), "-o", tmp_path / "node.json")
    assert Report("check", "--from", tmp_path / "node.json")["ports"] == report["ports"]

    chosen = plan(bare)["env"]
    assert (chosen["UCX_NET_DEVICES"], chosen["NCCL_IB_HCA"]) == (",".join(rails), "=" + ",".join(rails))
    bare.setenv(NCCL_IB_HCA="=" + ",".join(rail.split(":")[0] for rail in rails), UCX_NET_DEVICES=rails[0])
    assert bare.check().alarms == [] and not {"NCCL_IB_HCA", "UCX_NET_DEVICES"} & set(plan(bare)["env"])

    report = bare.use("openmpi@4.1.6", *STACKS[1:]).setenv(OMPI_MCA_pml="ucx", NCCL_IB_DISABLE="1").check()
    assert report.alarms == ["transport-restricted", "tcp-fallback"]
    assert bare.process("self", "ibdoctor", 64 * KIB).check().ids[0] == "memlock-limited"


@pytest.mark.parametrize(
    "kind, provider, transport",
    [
        (machines.aws_efa, "efa", "rdma"),
        (machines.omni_path, "psm2", "rdma"),
        (machines.omni_path, "opx", "rdma"),
        (machines.intel_e810, "psm3", "rdma"),
        (machines.slingshot, "cxi", "unknown"),
    ],
)
def test_a_machine_with_a_provider_of_its_own(bare, kind, provider, transport):
    rails = built(bare, kind).rails
    report = bare.use("mpich@4.2.0", "libfabric", "psm2").setenv(FI_PROVIDER=provider).check()
    assert (report.alarms, report.transport, report.best, drains(bare)) == ([], transport, rails, False)
    chosen = plan(bare)["env"]
    assert chosen == {} if provider in ("efa", "cxi") else "FI_PROVIDER" not in chosen


def test_a_node_without_an_adapter_is_not_drained(bare):
    Machine(bare).gpu_switch()
    assert not drains(bare)


@pytest.mark.parametrize(
    "fault, rule",
    [
        (lambda tree: tree.chmod(0o600, "dev/infiniband/uverbs*"), "device-permissions"),
        (lambda tree: tree.remove("etc/libibverbs.d/efa.driver"), "provider-missing"),
        (lambda tree: tree.process("self", "ibdoctor", 64 * KIB), "memlock-limited"),
        (lambda tree: tree.setenv(FI_PROVIDER="tcp"), "transport-restricted"),
        (lambda tree: tree.setenv(FI_PROVIDER="verbs"), "provider-conflict"),
        (lambda tree: tree.setenv(NCCL_NET_PLUGIN="none"), "transport-restricted"),
    ],
)
def test_efa_is_judged_and_never_pinned(bare, fault, rule):
    built(bare, machines.aws_efa).tree.use("openmpi@5.0.5", "libfabric", "nccl@2.27.7")
    assert (bare.check().ids, bare.check().transport) == ([], "rdma")
    assert fault(bare).check().ids[0] == rule and plan(bare)["env"] == {}


def test_the_table_shows_role_numa_node_and_gpu(dgx):
    lines = [line.split() for line in run("check", *dgx.tree.options()).stdout.splitlines()]
    assert ["mlx5_11:1", "rail", "InfiniBand", "active", "400", "Gb/s", "1", dgx.gpus[7][-12:], "best"] in lines
    assert ["mlx5_1:1", "side", "InfiniBand", "active", "400", "Gb/s", "0", "-"] in lines


def test_other_pods_functions_take_one_line(bare):
    built(bare, machines.pod, 128)
    text = run("check", *bare.options()).stdout
    assert "and 128 ports that are not this job's" in text and text.count("\n") < 10


@pytest.mark.parametrize("kind", [machines.hgx_b200, machines.hgx_b200_as_root_sees_it])
def test_nvswitch_ports_are_no_fabric(bare, kind):
    rails = built(bare, kind).rails
    assert [roles(bare.check())[f"mlx5_{number}:1"] for number in range(4)] == ["management"] * 4
    report = bare.setenv(NCCL_IB_HCA="=mlx5_0,mlx5_2").check()
    assert report.ids[0] == "wrong-device-selected" and plan(bare)["env"]["NCCL_IB_HCA"] == "=" + ",".join(rails)
    assert bare.follow(report.first).check().alarms == []


def test_the_mark_in_the_vpd_counts_for_the_whole_slot(bare):
    machine = Machine(bare)
    machine.card("mlx5_0 mlx5_1")
    machine.card("mlx5_2", ETHERNET)
    assert bare.check().best == ["mlx5_0:1", "mlx5_1:1"]
    assert bare.write("sys/class/infiniband/mlx5_1/device/vpd", "SMDL=SW_MNG").check().best == ["mlx5_2:1"]


def test_a_list_of_usable_side_ports_stands(dgx):
    report = dgx.tree.setenv(UCX_NET_DEVICES="mlx5_1:1").check()
    assert (report.first["severity"], report.transport) == ("warning", "rdma")
    assert "UCX_NET_DEVICES" not in plan(dgx.tree)["env"]


def test_the_site_file_overrules_the_roles(dgx):
    dgx.tree.write("etc/ibdoctor.toml", '[roles]\n"mlx5_[12]" = "rail"\n"mlx5_0:1" = "management"')
    report = dgx.tree.check()
    assert (report.best, roles(report)["mlx5_0:1"]) == (["mlx5_1:1", "mlx5_2:1"], "management")
    dgx.tree.write("etc/ibdoctor.toml", 'roles."mlx5_0" = "storage"')
    assert "rail, side, management" in run("check", *dgx.tree.options()).stderr


def test_eight_rails_beat_one_faster_card_of_the_same_board(bare):
    machine = Machine(bare.use(*STACKS))
    for number in range(9):
        machine.card(f"mlx5_{number}", gbps=200 if number else 400, rail=number > 0)
    assert (bare.check().best, bare.check().alarms) == (machine.rails, [])


def test_a_rail_stays_one_with_another_board_or_without_its_gpu(dgx):
    dgx.tree.write("sys/class/infiniband/mlx5_3/board_id", "MT_0999").remove(f"sys/bus/pci/devices/{dgx.gpus[5][-12:]}")
    assert (dgx.tree.check().best, dgx.tree.check().alarms) == (dgx.rails, [])


@pytest.mark.parametrize("down, severity", [(1, "warning"), (4, "note"), (7, "warning"), (8, "error")])
def test_rails_that_are_down(dgx, down, severity):
    for number in HGX_RAILS[:down]:
        dgx.tree.port(f"mlx5_{number}", state="down")
    report = dgx.tree.check()
    assert (report.ids, report.first["severity"]) == (["rail-missing"], severity)
    assert report.transport == ("unknown" if down == 8 else "rdma") and not drains(dgx.tree) and plan(dgx.tree)["ports"]
    assert drains(dgx.tree.write("etc/ibdoctor.toml", "active_ports = 8"))
    if down < 8:
        assert dgx.tree.write("etc/ibdoctor.toml", f"active_ports = {8 - down}").check().ids == []


def test_a_card_that_has_vanished(dgx):
    assert not drains(dgx.tree.write("etc/ibdoctor.toml", "active_ports = 10"))
    dgx.pull_card("mlx5_4")
    assert drains(dgx.tree.write("etc/ibdoctor.toml", "active_ports = 8"))
    report = dgx.tree.remove("etc/ibdoctor.toml").check()
    assert report.ids == ["rail-missing"] and report.says(dgx.gpus[2][-12:])


@pytest.mark.parametrize("rails", [3, 6])
def test_storage_ports_count_beside_any_whole_set_of_rails(bare, rails):
    machine = machines.Machine(bare).gpu_rails([f"mlx5_{number}" for number in range(rails)])
    machine.card("mlx5_8 mlx5_9", board="MT_0834")
    assert not drains(bare.write("etc/ibdoctor.toml", f"active_ports = {rails + 2}"))
    assert drains(bare.port("mlx5_1", state="down"))


def test_a_roce_rail_without_its_address(bare):
    built(bare, machines.rail_isolated_roce).tree.port("mlx5_2", link=ETHERNET, rate="200 Gb/sec", interface="spare")
    assert bare.check().ids == ["rail-missing"] and bare.check().says("mlx5_2:1 has no address")


def test_designs_with_fewer_rails_than_gpus_or_ports_are_whole(bare):
    machine = Machine(bare)
    for number in range(4):
        machine.card(f"mlx5_{2 * number} mlx5_{2 * number + 1}", under=machine.gpu_switch(gpus=2))
        bare.port(f"mlx5_{2 * number + 1}", state="down")
    assert bare.check().ids == []


def test_bind_nearest_gives_a_rank_the_rail_beside_its_gpu(dgx):
    def devices(**variables):
        chosen = plan(dgx.tree.setenv(**variables), "--bind", "nearest")["env"]
        assert chosen["NCCL_IB_HCA"].count(",") == 7
        return chosen["UCX_NET_DEVICES"].split(",")

    dgx.tree.write(f"proc/driver/nvidia/gpus/{dgx.gpus[6][-12:]}/information", "GPU UUID: \t GPU-0123-4567")
    assert devices(CUDA_VISIBLE_DEVICES="GPU-0123") == [dgx.rails[6]]
    assert devices(CUDA_VISIBLE_DEVICES="2") == dgx.rails
    assert devices(CUDA_DEVICE_ORDER="PCI_BUS_ID") == [dgx.rails[2]]
    assert devices(CUDA_VISIBLE_DEVICES="2,3") == dgx.rails


def test_gpus_and_rails_under_one_switch_pair_up(bare):
    machine = Machine(bare)
    switch = machine.gpu_switch(gpus=2, vendor="0x1002")
    for name in "mlx5_0", "mlx5_1":
        machine.card(name, under=switch)
    assert [port["gpu"] for port in bare.check()["ports"]] == [gpu[-12:] for gpu in machine.gpus]


def turn_on_acs(machine):
    machine.set_acs(os.path.dirname(machine.gpus[0]))


def translate(machine):
    machine.tree.write("sys/class/infiniband/mlx5_0/device/iommu_group/type", "DMA-FQ")


@pytest.mark.parametrize("fault, rule", [(turn_on_acs, "pcie-acs-enabled"), (translate, "iommu-translating")])
@pytest.mark.parametrize("flags, root", [("fpu", "0x8086"), ("fpu hypervisor", "0x8086"), ("fpu", "0x10de")])
def test_isolation_is_a_fault_only_on_bare_x86(bare, fault, rule, flags, root):
    fault(built(bare, machines.dgx_h100, flags=flags, root=root))
    report = bare.check()
    assert report.ids == ([rule] if (flags, root) == ("fpu", "0x8086") else [])
    assert not any(step["type"] != "by-hand" or step["automated"] for one in report["findings"] for step in one["fix"])


def test_isolation_that_is_out_of_the_way_or_unreadable(dgx):
    port = os.path.dirname(dgx.gpus[0])
    dgx.set_acs(os.path.dirname(os.path.dirname(port)))
    dgx.set_acs(port, 0x1)
    assert dgx.tree.write("sys/class/infiniband/mlx5_0/device/iommu_group/type", "identity").check().ids == []
    dgx.set_acs(port)
    os.truncate(dgx.tree.root / port / "config", 64)
    assert dgx.tree.check().ids == []


def test_a_virtual_function_without_a_guid_or_a_policy(bare):
    machine = Machine(bare)
    folder = machine.card("mlx5_0", state="down")
    assert bare.check().ids[0] == "port-down"
    guid = "sys/class/infiniband/mlx5_0/node_guid"
    assert bare.write(guid, "0000:0000:0000:0000").check().ids[0] == "virtual-function-inactive"
    assert bare.port("mlx5_0", link=ETHERNET, interface="eth0", address="192.0.2.7").check().ids == []
    machine.link(f"{folder}/physfn", "sys/devices/pci0000:00/0000:ff:00.0")
    bare.remove(guid).port("mlx5_0", state="down").write("sys/class/infiniband/mlx5_0/ports/1/phys_state", "5: LinkUp")
    assert bare.check().ids[0] == "virtual-function-inactive"


@pytest.mark.parametrize(
    "stack, gbps, severity",
    [("ucx@1.11.2", 400, "error"), ("ucx@1.11.2", 200, None), ("ucx@1.13.0", 400, None), ("nccl@2.14.3", 400, "note")],
)
def test_a_library_that_is_older_than_the_link(bare, stack, gbps, severity):
    Machine(bare).card("mlx5_0", gbps=gbps)
    found = [(one["id"], one["severity"]) for one in bare.use(stack).check()["findings"]]
    assert found == ([("stack-too-old", severity)] if severity else [])


def test_a_socket_direct_card_is_slow_only_without_its_other_half(bare):
    built(bare, machines.socket_direct).pull_card("mlx5_1")
    assert bare.check().alarms == ["pcie-degraded"]


def test_firmware_that_the_site_has_not_approved(dgx):
    tree = dgx.tree.write("etc/ibdoctor.toml", '[firmware]\nMT_0838 = ["2.42.5000", "2.43.1"]\nMT_0834 = "2.42.5000"')
    assert tree.check().ids == []
    report = tree.write("sys/class/infiniband/mlx5_3/fw_ver", "2.1.0").check()
    assert report.ids == ["node-differs"] and report.says("mlx5_3 has 2.1.0") and not drains(tree)


def test_a_node_whose_ecn_differs_and_rails_in_their_own_subnets(tmp_path):
    for number in range(1, 5):
        tree = Tree(tmp_path / f"tree{number}", f"node{number}")
        for rail in range(4):
            tree.adapter(f"mlx5_{rail}", link=ETHERNET, interface=f"eth{rail}", address=f"10.0.{rail}.{number}")
            tree.write(f"sys/class/net/eth{rail}/ecn/roce_rp/enable/3", int(number != 2))
        assert tree.check().ids == []
        run("snapshot", *tree.options(), "-o", tmp_path / f"node{number}.json")
    report = Report("cluster", "--from", tmp_path)
    assert (report.ids, report.alarms) == (["node-differs", "rails-isolated"], ["node-differs"])
    assert report.first["hosts"] == "node2" and report.says("ECN as sender: off, against on for priority 3")


def test_systemd_gets_one_device_on_each_line(node):
    snapshot = json.loads(run("snapshot", *node.options()).stdout)
    for device in snapshot["node"]["device_nodes"]:
        device["access"] = "denied"
    fix = Report("check", "--from", "-", stdin=json.dumps(snapshot).encode()).first["fix"]
    assert [step["shell"].count("DeviceAllow=") for step in fix[:2]] == [1, 1]


@pytest.mark.parametrize("in_pod", [False, True])
def test_the_empty_gid_slots_of_many_functions_are_not_all_read(bare, tmp_path, in_pod):
    machines.pod(Machine(bare), 40) if in_pod else Machine(bare).functions(40, ETHERNET)
    for number in range(41):
        bare.write(f"sys/class/infiniband/mlx5_{number}/ports/1/gids/254", ":".join(["0000"] * 8))
    run("check", *bare.options(), under=["strace", "-f", "-e", "trace=openat", "-o", tmp_path / "calls"])
    assert (tmp_path / "calls").read_text().count("gids/254") == in_pod


@pytest.mark.parametrize("storage", [dict(gbps=100), dict(gbps=400), dict(state="down")])
def test_eight_rails_stand_out_by_their_rate_alone(bare, storage):
    machine = Machine(bare.use(*STACKS))
    for number in range(12):
        machine.card(f"mlx5_{number}", **dict(gbps=200, rail=True) if number in HGX_RAILS else storage)
    assert (bare.check().best, bare.check().ids) == (machine.rails, [])


def test_an_exclusion_that_takes_rails_away_by_prefix(dgx):
    report = dgx.tree.setenv(NCCL_IB_HCA="^mlx5_1,mlx5_2").check()
    assert report.ids == ["wrong-device-selected"] and report.says("mlx5_10:1 and mlx5_11:1")
    assert dgx.tree.follow(report.first).check().ids == []


def test_management_ports_do_not_keep_a_node_without_rails_in_service(bare):
    machine = Machine(bare)
    machine.card("mlx5_8 mlx5_9 mlx5_10 mlx5_11", gbps=100, board="MT_0937")
    for rail in machine.gpu_rails([f"mlx5_{number}" for number in range(8)]).rails:
        bare.port(rail.removesuffix(":1"), state="down")
    assert bare.check().ids == ["port-down"] and drains(bare)
