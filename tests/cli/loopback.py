"""A cluster whose nodes are loopback addresses, so that the agents of `cluster --ping` really talk to each other."""

import os

from tool import Report
from tree import Tree

SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do
  [[ $1 == --nodelist=* ]] && hosts=${{1#*=}}
  shift
done
echo "$*" >>{folder}/launches
[[ $* == *--agent* && -e {folder}/no-agents ]] && exit 1
[[ $* == *snapshot* ]] && set -- "$@" --root {folder}/tree
exec 3<&0
for host in ${{hosts//,/ }}; do SLURMD_NODENAME=$host "$@" <&3 & done
wait
"""


class Loopback:
    def __init__(self, folder, count):
        self.folder = folder
        self.hosts = [f"127.0.{number // 250}.{number % 250 + 1}" for number in range(count)]
        Tree(folder / "tree", "node").adapter("mlx5_0")
        idle = "".join(f"echo {host} 'batch*' idle\n" for host in self.hosts)
        for name, script in ("srun", SRUN.format(folder=folder)), ("sinfo", "#!/bin/sh\n" + idle):
            (folder / name).write_text(script)
            (folder / name).chmod(0o755)
        self.environment = {"PATH": f"{folder}:{os.defpath}"}
        self.command = ["cluster", "--ping", "--yes", "-w", ",".join(self.hosts)]

    def ping(self, *arguments):
        return Report(*self.command, *arguments, env=self.environment)

    def launches(self):
        return (self.folder / "launches").read_text().splitlines()
