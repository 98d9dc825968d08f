"""Snapshots of a large cluster of eight-adapter nodes, of which one in a hundred has older firmware."""

from pathlib import Path

from tool import run
from tree import Tree

COUNTERS = """symbol_error link_error_recovery link_downed port_rcv_errors port_rcv_remote_physical_errors
port_rcv_switch_relay_errors port_xmit_discards port_xmit_constraint_errors port_rcv_constraint_errors
local_link_integrity_errors excessive_buffer_overrun_errors VL15_dropped port_xmit_data port_rcv_data""".split()
PACKAGES = """rdma-core libibverbs libibverbs-utils librdmacm librdmacm-utils libibumad infiniband-diags ucx ucx-ib
ucx-rdmacm ucx-cma libfabric libpsm2 openmpi mpich pmix slurm slurm-slurmd libnccl systemd""".split()


def write(parent: Path, count: int) -> Path:
    tree = Tree(parent / f"tree-{count}", "HOST").use("openmpi@4.1.4", "ucx@1.13.1").setenv(OMPI_MCA_pml="ucx")
    tree.write("installed-rpms", "\n".join(f"{name}-46.0-1.el9.x86_64" for name in PACKAGES))
    for rail in range(8):
        tree.adapter(f"mlx5_{rail}", interface=f"ib{rail}", address=f"10.{rail}.255.255")
        tree.write(f"sys/class/infiniband/mlx5_{rail}/board_id", "MT_0000000223")
        for name in COUNTERS:
            tree.write(f"sys/class/infiniband/mlx5_{rail}/ports/1/counters/{name}", 0)
    model = run("snapshot", *tree.options()).stdout
    folder = parent / str(count)
    folder.mkdir()
    for number in range(count):
        text = model.replace("HOST", f"node{number:05}").replace(".255.255/24", f".{number // 250}.{number % 250}/16")
        (folder / f"node{number:05}.json").write_text(text.replace("2.42.5000", "2.40") if number % 100 == 7 else text)
    return folder
