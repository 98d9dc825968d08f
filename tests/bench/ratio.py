"""A comparison of ibdoctor with a peer, and the ways to sample one."""

import json
import os
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Samples = list[list[float]]


@dataclass
class Ratio:
    name: str
    ours: Sequence[float]
    theirs: Sequence[float]
    bound: float
    at_least: bool = False
    binding: bool = True  # A missed target fails the run; a missed goal does not.
    unit: str = "ms"

    @property
    def value(self) -> float:
        return statistics.median(self.ours) / statistics.median(self.theirs)

    @property
    def met(self) -> bool:
        return self.value >= self.bound if self.at_least else self.value <= self.bound

    def __str__(self) -> str:
        medians = f"{statistics.median(self.ours):.1f} / {statistics.median(self.theirs):.1f} {self.unit}"
        bound = f"{'target' if self.binding else 'goal'} {'>=' if self.at_least else '<='} {self.bound}"
        return f"{self.name:36} {medians:>22} = {self.value:6.3f}   {bound:14} {'met' if self.met else 'MISSED'}"


def interleaved(*measures: Callable[[], float], rounds=11, warm_up=True) -> Samples:
    """Each measure's results, taken in turn so that a change of load meets them all. The first round only warms up."""
    table = [[measure() for measure in measures] for _ in range(rounds + warm_up)]
    return [list(column) for column in zip(*table[warm_up:])]


def times_on_host(*commands: str, rounds=11) -> Samples:
    """Each command's times in milliseconds."""

    def timed(command: str) -> float:
        start = time.perf_counter()
        done = subprocess.run(shlex.split(command), stdout=subprocess.DEVNULL)
        assert done.returncode in (0, 1, 2), done  # ibdoctor's findings are no failure
        return (time.perf_counter() - start) * 1000

    return interleaved(*(lambda command=command: timed(command) for command in commands), rounds=rounds)


def peak_megabytes(command: str) -> float:
    done = subprocess.run(["time", "--quiet", "--format=%M", *shlex.split(command)], capture_output=True, text=True)
    return int(done.stderr.split()[-1]) / 1000


def processor_seconds(command: list[str]) -> float:
    """Of the command and all the children that it has waited for."""
    before = os.times()
    subprocess.run(command, capture_output=True, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def times_in(guest, *commands: str, rounds=21, env=None) -> Samples:
    """The same for a guest's ordinary user, by the guest's own clock."""
    hyperfine = ["hyperfine", "--shell=none", "--runs=1", "--style=none", "--export-json=times.json"]
    done = guest.user(shlex.join([*hyperfine, *commands * (rounds + 1)]) + " && cat times.json", deadline=600, env=env)
    if done.status:
        raise RuntimeError(repr(done))
    times = [result["mean"] * 1000 for result in json.loads(done.stdout)["results"]][len(commands) :]
    return [times[column :: len(commands)] for column in range(len(commands))]
