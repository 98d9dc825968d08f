"""Plays the launcher that it is named after, on the trees in $NODES.

A file in a node's tree makes it misbehave: `dead`, `frozen`, `garbage`, `busy`, or `no-ibdoctor`. `state` and `reason`
are what sinfo shows. The output of all nodes is cut into pieces and shuffled together, behind a banner.
"""

import itertools
import os
import random
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

NAME, WORDS, NODES = Path(sys.argv[0]).name, sys.argv[1:], Path(os.environ["NODES"])


def expand(text):
    hosts = []
    for stem, ranges in re.findall(r"([^,\[ ]+)(?:\[(.*?)\])?", text):
        bounds = [(part.split("-")[0], part.split("-")[-1]) for part in ranges.split(",") if part]
        hosts += [f"{stem}{n:02}" for first, last in bounds for n in range(int(first), int(last) + 1)] or [stem]
    return hosts


def request():
    if NAME == "srun":
        nodes = next(word for word in WORDS if word.startswith("--nodelist="))
        return expand(nodes.split("=")[1]), list(itertools.dropwhile(lambda word: word[:2] == "--", WORDS))
    if NAME == "ssh":
        return [WORDS[-2]], shlex.split(WORDS[-1])
    if NAME in ("clush", "pdsh"):
        return expand(WORDS[-2]), shlex.split(WORDS[-1])
    option, hosts, *command = WORDS[WORDS[0] == "-no-shell" :]
    assert option == "-z"
    return hosts.replace(",", " ").split(), command if WORDS[0] == "-no-shell" else shlex.split(" ".join(command))


def marked(hosts, mark):
    return [host for host in hosts if (NODES / host / mark).exists()]


def output_of(host, command):
    if marked([host], "garbage"):
        return "{0123}\n\x00\x1b[31m Segmentation fault\n"
    if marked([host], "no-ibdoctor") and not any(word.startswith("--bcast") for word in WORDS):
        print("sh: 1: exec: ibdoctor: not found", file=sys.stderr)
        return ""
    line = [*command, "--root", NODES / host]
    return subprocess.run(line, env={"SLURMD_NODENAME": host}, stdout=subprocess.PIPE, text=True).stdout


def interleave(outputs):
    chance = random.Random(1)
    print("Welcome to the cluster {hpc}", end="\r\n")
    while outputs := {host: text for host, text in outputs.items() if text}:
        host, size = chance.choice(sorted(outputs)), chance.randint(300, 700)
        piece, outputs[host] = outputs[host][:size], outputs[host][size:]
        if NAME in ("clush", "pdsh"):
            piece = "".join(f"{host}: {line}\n" for line in piece.splitlines())
        print(piece, end="", flush=True)


def main():
    if NAME == "sinfo":
        for tree in sorted(NODES.glob("node*")):
            state = (tree / "state").read_text().strip() if (tree / "state").exists() else "batch* idle"
            reason = (tree / "reason").read_text().strip() if (tree / "reason").exists() else "none"
            print(tree.name, state, *([reason] if "%E" in WORDS[-1] else []))
        return
    hosts, command = request()
    with open(NODES / "launches", "a") as log:
        print(*hosts, *[word for word in WORDS if word.startswith("--partition")], file=log)
    if marked(hosts, "busy"):
        sys.exit("srun: error: Unable to allocate resources: Requested nodes are busy")
    if dead := marked(hosts, "dead"):
        sys.exit(f"connect to host {dead[0]}: No route to host")
    frozen = marked(hosts, "frozen")
    interleave({host: output_of(host, command) for host in hosts if host not in frozen})
    if frozen:
        time.sleep(100)


main()
