import gzip
import json
import os
import pty
import subprocess

import pytest
from tool import BINARY, LOGS, PROJECT, explain, refusal, run


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["explain", "absent.log"], "absent.log: No such file"),
        (["explain", "/dev/null"], "is empty"),
        (["explain", BINARY], "not a log"),
        (["check", "--from", PROJECT], "Is a directory"),
        (["check", "--from", ""], "the path is empty"),
        (["check", "--config", ""], "the path is empty"),
        (["diff", ""], "the path is empty"),
        (["check", "--root", "absent"], "No such file"),
        (["check", "--root", LOGS], "not a node's tree"),
        (["check", "--formt", "json"], "did you mean --format?"),
        (["check", "--format", "xml"], "xml not in"),
        (["check", "--stack", "lam"], "unknown stack"),
        (["check", "--stack", "openmpi@new"], "no version"),
        (["check", "--user", "nobody-at-all"], "no user"),
        (["explian"], "did you mean explain?"),
        (["rules", "memlock-limted"], "did you mean memlock-limited?"),
        (["snapshot", "-o", "/dev/full"], "No space left"),
    ],
)
def test_bad_input_gets_one_line(arguments, cause):
    assert cause in refusal(*arguments)


@pytest.mark.parametrize("line", ["[", "é = 1", "fabric = жук"])
def test_bad_toml_is_named_by_its_line(line):
    assert "-:2: " in refusal("check", "--config", "-", stdin=f"schema = 1\n{line}\n".encode())


def test_a_number_out_of_range():
    snapshot = b'{"schema": 1, "node": {"subject": {"uid": 1e20}}}'
    assert "out of range" in refusal("check", "--from", "-", stdin=snapshot)


def test_utf16_is_named():
    assert "UTF-16" in refusal("explain", stdin="No IB devices found".encode("utf-16"))


def test_gzip_is_read():
    assert explain(gzip.compress((LOGS / "ethernet-card.log").read_bytes())).ids == ["wrong-device-selected"]


def test_check_is_the_default(node):
    assert run(*node.options()).stdout == run("check", *node.options()).stdout != ""


def test_help_and_version():
    assert "Examples:" in run("--help").stdout and "--here" in run("explain", "--help").stdout
    assert run("--version").stdout.startswith("ibdoctor 0.")


def test_every_rule_has_a_page():
    rules = json.loads(run("rules", "--format", "json").stdout)["rules"]
    assert len(rules) > 13
    for rule in rules:
        assert len(rule["text"]) > 100 and rule["text"] in run("rules", rule["id"]).stdout


@pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(node, environment, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, *node.options()], stdout=theirs, env=environment, check=True)
    assert (b"\x1b[" in os.read(ours, 65536)) == coloured
