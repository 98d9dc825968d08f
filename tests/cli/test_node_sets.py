"""Node sets against the programs whose syntax they are in."""

import json
import os
import random
import subprocess

import pytest
from tool import run


def ours(node_set):
    line = ["cluster", "--dry-run", "--format", "json", "--launcher", "true {hosts}", "-w", node_set]
    return json.loads(run(*line).stdout)


def output_of(*line, **environment):
    return subprocess.run(line, env=os.environ | environment, stdout=subprocess.PIPE, text=True).stdout.split()


@pytest.fixture
def scontrol(tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=test\nSlurmctldHost=localhost\n")
    return lambda text: output_of("scontrol", "show", "hostnames", text, SLURM_CONF=str(tmp_path / "slurm.conf"))


def some_names(chance):
    shapes = ["n{}", "n{:02}", "n{:03}", "r{1}n{0}", "r{1:02}-c{0}-ib", "gpu{}.dc{}.example", "a{}b", "login", "x_{}"]
    shapes = chance.sample(shapes, 3)
    numbers = [0, 1, 2, 3, 8, 9, 10, 11, 99, 100, 101, 999, 1000]
    return {chance.choice(shapes).format(chance.choice(numbers), chance.randint(1, 3)) for _ in range(40)}


def some_pattern(chance, steps):
    def ranges():
        first, width = chance.choice([0, 7, 95]), chance.choice([1, 3])
        step = f"/{chance.randint(1, 3)}" if steps else ""
        return f"[{first:0{width}}-{first + chance.randint(1, 8):0{width}}{step},{chance.randint(0, 12)}]"

    return chance.choice([f"n{ranges()}", f"r{ranges()}n{ranges()}", "n7", "login"])


@pytest.mark.parametrize("seed", range(25))
def test_folding_agrees(seed, scontrol):
    names = sorted(some_names(random.Random(seed)))
    plan = ours(",".join(names))
    assert sorted(output_of("nodeset", "-e", plan["hosts"])) == names
    assert sorted(scontrol(plan["for_slurm"])) == names
    assert sorted(ours(output_of("nodeset", "-f", *names)[0])["nodes"]) == names


@pytest.mark.parametrize("seed", range(25))
def test_expanding_agrees(seed, scontrol):
    chance = random.Random(seed)
    plain = ",".join(some_pattern(chance, steps=False) for _ in range(3))
    assert set(ours(plain)["nodes"]) == set(scontrol(plain))
    rich = "".join(some_pattern(chance, steps=True) + chance.choice(",,!&^") for _ in range(3))[:-1] + ",last"
    assert set(ours(rich)["nodes"]) == set(output_of("nodeset", "-e", rich))
