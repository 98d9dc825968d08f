import errno
import json

import pytest
from tool import Report, run
from tree import KIB, LIBRARIES

MLX4 = "sys/module/mlx4_core/parameters"


def test_registered_memory(bare):
    bare.adapter("mlx4_0").write(f"{MLX4}/log_mtts_per_seg", 3)
    assert bare.check().ids == bare.write(f"{MLX4}/log_num_mtt", 0).check().ids == []
    report = bare.write(f"{MLX4}/log_num_mtt", 20).check()
    assert report.ids == ["registered-memory-limit"] and report.says("32 GiB of the node's 128 GiB")
    assert report.first["fix"][0]["content"] == "options mlx4_core log_num_mtt=23\n"
    assert bare.write(f"{MLX4}/log_num_mtt", 23).check().ids == []


def test_registered_memory_of_mthca(bare):
    assert (
        bare.adapter("mthca0").write("sys/module/ib_mthca/parameters/num_mtt", 2**20).check().says("num_mtt=67108864")
    )


def test_a_provider_for_another_libibverbs(node):
    assert node.write(f"{LIBRARIES}/libibverbs.so.1", "\0lib%s-rdmav57.so\0").check().ids == ["library-mismatch"]
    assert node.write(f"{LIBRARIES}/libibverbs/libmlx5-rdmav57.so", "").check().ids == []


def card(tree, kind, driver):
    folder = "sys/bus/pci/devices/0000:3b:00.0"
    tree.remove(folder).write(f"{folder}/class", kind).write(f"{folder}/vendor", "0x15b3").write(
        f"{folder}/device", "0x101b"
    )
    (tree.root / folder / "driver").symlink_to(f"../../drivers/{driver}")
    return tree


def test_a_card_without_a_device(bare):
    report = card(bare, "0x020700", "mlx5_core").check()
    assert report.ids == ["adapter-driver-fault"] and report.says("modprobe mlx5_ib")
    assert bare.load("mlx5_ib").check().says("dmesg")


def test_cards_that_need_no_device(node):
    assert card(node, "0x020700", "vfio-pci").check().ids == card(node, "0x020000", "mlx5_core").check().ids == []
    assert card(node, "0x020700", "mlx5_core").check().first["severity"] == "warning"


def test_shared_memory(node):
    assert node.write("proc/mounts", "shm /dev/shm tmpfs rw,size=65536k 0 0").check().ids == ["shared-memory-blocked"]
    assert node.write("proc/mounts", "tmpfs /dev/shm tmpfs rw,nosuid 0 0").check().ids == []
    assert node.use("openmpi@3.1.6").write("proc/sys/kernel/yama/ptrace_scope", 1).check().ids == []
    report = node.write("proc/sys/kernel/yama/ptrace_scope", 2).check()
    assert report.alarms == ["shared-memory-blocked"] and node.follow(report.first).check().ids == []


def test_gpudirect(node):
    node.load("nvidia").write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64")
    assert node.check().ids == []
    assert (
        node.write("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module").check().alarms == []
    )
    report = node.setenv(NCCL_DEBUG="INFO").check()
    assert report.alarms == ["gpudirect-unavailable"] and node.follow(report.first).check().ids == []


def test_management_nodes(node):
    assert node.chmod(0o660, "dev/infiniband/umad0").check().ids == []
    report = node.chmod(0o666, "dev/infiniband/umad0").check()
    assert report.ids == ["management-device-exposed"] and node.follow(report.first).check().ids == []


def probed(tree, **probe):
    snapshot = json.loads(run("snapshot", *tree.options()).stdout)
    snapshot["node"]["adapters"][0]["ports"][0]["probe"] = probe
    return Report("check", "--from", "-", stdin=json.dumps(snapshot).encode())


@pytest.mark.parametrize(
    "probe, rule",
    [
        (dict(step="dlopen", detail="libibverbs.so.1: cannot open shared object file"), "provider-missing"),
        (dict(step="ibv_get_device_list", error=errno.ENODEV), "provider-missing"),
        (dict(step="ibv_get_device_list", detail="Driver mlx5 does not support the kernel ABI"), "library-mismatch"),
        (dict(step="ibv_open_device", error=errno.EACCES), "device-permissions"),
        (dict(step="rdma_create_event_channel", error=errno.EPERM), "device-permissions"),
        (dict(step="ibv_open_device", ending="crashed"), "library-mismatch"),
        (dict(step="ibv_create_qp", ending="hung"), "adapter-driver-fault"),
        (dict(step="ibv_create_cq", error=errno.EIO), "adapter-driver-fault"),
    ],
)
def test_each_failure_of_the_probe_is_one_finding(node, probe, rule):
    report = probed(node, **probe)
    assert report.ids == [rule] and report.says(probe["step"])


def test_the_probe_blames_a_small_limit_before_the_driver(node):
    assert probed(node.process("self", "sh", 4 * KIB), step="ibv_reg_mr", error=errno.ENOMEM).ids == ["memlock-limited"]


def test_a_probe_that_passes_overrules_the_files(node):
    assert probed(node.remove("etc/libibverbs.d/mlx5.driver"), step="done").ids == []
