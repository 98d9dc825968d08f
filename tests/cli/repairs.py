"""Broken nodes and images for `fix`, and ways to look at what it did."""

import os
import stat

from tool import Report
from tree import KIB

ROOT = dict(uid=0, capabilities=2**40 - 1)
MCA_FILE = "etc/openmpi/openmpi-mca-params.conf"
DROP_IN = "etc/systemd/system/slurmd.service.d/zz-ibdoctor-memlock.conf"
JOURNAL = "var/lib/ibdoctor/journal.json"


def fix(tree, *arguments):
    report = Report("fix", *tree.options(), *arguments)
    report.states = [(repair["id"], repair["state"]) for repair in report["repairs"]]
    report.commands = [step["shell"] for repair in report["repairs"] for step in repair["left"]]
    return report


def contents(root, journal=True):
    """Each path's mode, owner and bytes."""
    found = {}
    for path in root.rglob("*"):
        status = path.lstat()
        data = os.readlink(path) if path.is_symlink() else path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        if journal or "var/lib/ibdoctor" not in str(path):
            found[str(path.relative_to(root))] = (status.st_mode, status.st_uid, status.st_gid, data)
    return found


def unit(tree, name, *settings):
    return tree.write(f"usr/lib/systemd/system/{name}", "\n".join(["[Service]", "ExecStart=/bin/true", *settings]))


def with_many_faults(node):
    """Root is logged in. The repairs make files, replace and add lines in the site's, and change modes."""
    node.process("self", "sh", **ROOT).process(1412, "slurmd", 64 * KIB, unit="slurmd.service", uid=0)
    node.chmod(0o600, "dev/infiniband/uverbs0").write("etc/security/limits.conf", "* - memlock 64")
    node.write("etc/modprobe.d/site.conf", "# 100%25 sure\ninstall rdma_ucm /bin/false # {{ '$x' }}").unload("rdma_ucm")
    node.write("etc/slurm/slurm.conf", "").write(MCA_FILE, "", 0o640).use("openmpi@4.1.4", "ucx@1.13.1")
    (node.root / "etc/slurm/slurm.conf").write_bytes(b"ClusterName=x\r\n# no end of line")
    (node.root / MCA_FILE).write_bytes(b"# caf\xe9\nbtl = ^openib\npml = ^ucx \t\nmtl = ^ofi")
    (node.root / "var/lib").mkdir(parents=True)
    return node


EVERYTHING = ("--unsafe", "--only", "memlock-limited,device-permissions,kernel-module-missing,transport-restricted")
