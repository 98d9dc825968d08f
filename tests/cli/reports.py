"""The nodes of the five reports that the project started from."""

from tree import KIB


def slurm_memlock(tree):
    tree.adapter("mlx5_0", interface="ib0").use("openmpi@1.10.2").setenv(SLURM_JOB_ID="4312")
    tree.process(1412, "slurmd", 64 * KIB, unit="slurmd.service", uid=0)
    tree.process(5000, "slurmstepd", 64 * KIB, unit="slurmstepd.scope", uid=0)
    tree.process("self", "ibdoctor", 64 * KIB, unit="slurmstepd.scope/job_4312", parent=5000)
    return tree.write("etc/security/limits.d/rdma.conf", "* - memlock unlimited")


def ethernet_card(tree):
    tree.adapter("mlx4_0", link="Ethernet", rate="10 Gb/sec (1X QDR)", interface="eth2")
    tree.port("mlx4_0", 2, link="Ethernet", state="down", interface="eth3")
    return tree.adapter("mlx4_1", rate="56 Gb/sec (4X FDR)", interface="ib0", address="192.0.2.7").use("openmpi@1.10.6")


def rdmacm_without_address(tree):
    tree.adapter("mthca0", rate="10 Gb/sec (4X)", interface="ib0").interface("eth0", "198.51.100.5")
    return tree.use("openmpi@1.4.3").setenv(OMPI_MCA_btl_openib_cpc_include="rdmacm")


def ucx_without_ib_ucm(tree):
    tree.write("proc/sys/kernel/osrelease", "3.10.0-957.el7.x86_64")
    return tree.adapter("mlx5_0").use("openmpi@4.0.0", "ucx@1.4.0")


def allow_ib_beside_ucx(tree):
    return ucx_without_ib_ucm(tree).load("ib_ucm").setenv(OMPI_MCA_btl_openib_allow_ib="1")


def udev_rule_lost(tree):
    tree.remove("etc/os-release", "run/systemd").write("etc/redhat-release", "Red Hat Enterprise Linux release 6.3")
    return tree.adapter("mlx4_0").setenv(LSB_JOBID="988").use("platformmpi").chmod(0o660, "dev/infiniband/*")


def thirty_two_nodes(nodes, stacks=("openmpi@1.10.6",)):
    """Report 2: on four of them, an Ethernet card has taken the name mlx4_0."""
    for number in range(1, 33):
        tree = nodes.bare(number)
        if number in (5, 6, 17, 30):
            tree.adapter("mlx4_0", link="Ethernet", rate="10 Gb/sec (1X QDR)", interface="eth2")
        name = f"mlx4_{len(tree.adapters)}"
        tree.adapter(name, rate="56 Gb/sec (4X FDR)", interface="ib0", address=f"192.0.2.{number}").use(*stacks)
    return nodes
