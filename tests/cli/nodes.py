"""A made-up cluster: a tree for each node, their snapshots, and stand-ins for the launchers."""

import itertools
import sys
from pathlib import Path

from tool import Report, run
from tree import Tree


class Nodes(dict):
    def __init__(self, folder):
        self.folder = folder
        self.saves = itertools.count()
        (folder / "bin").mkdir()
        self.environment = {"PATH": str(folder / "bin"), "NODES": str(folder)}
        for program in "env", "sh":
            (folder / "bin" / program).symlink_to(f"/bin/{program}")

    def bare(self, number, name="node"):
        host = f"{name}{number:02}"
        self[number] = Tree(self.folder / host, host)
        return self[number]

    def healthy(self, count, rails=1, first=1, name="node", **port):
        for number in range(first, first + count):
            tree = self.bare(number, name)
            for rail in range(rails):
                tree.adapter(f"mlx5_{rail}", interface=f"ib{rail}", address=f"192.0.{rail + 2}.{number}", **port)
        return self

    def save(self):
        saved = self.folder / f"saved-{next(self.saves)}"
        saved.mkdir()
        for tree in self.values():
            assert run("snapshot", *tree.options(), "-o", saved / f"{tree.root.name}.json").returncode == 0
        return saved

    def judge(self, *arguments):
        return Report("cluster", "--from", self.save(), *arguments)

    def with_launchers(self, *names, **environment):
        for name in names:
            (self.folder / "bin" / name).write_text(f"#!{sys.executable}\n" + STAND_IN)
            (self.folder / "bin" / name).chmod(0o755)
        self.environment |= environment
        return self

    def gather(self, *arguments):
        return Report("cluster", *arguments, env=self.environment)

    def launches(self):
        return (self.folder / "launches").read_text().splitlines()


STAND_IN = Path(__file__).with_name("stand_in.py").read_text()


def states(report):
    """The hosts in each state."""
    found = {}
    for node in report["nodes"]:
        found.setdefault(node["state"], []).append(node["host"])
    return found
