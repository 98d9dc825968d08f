"""Runs the built executable."""

import json
import os
import subprocess
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("IBDOCTOR", str(PROJECT / "build/ibdoctor"))
LOGS = PROJECT / "tests/logs"


def run(*arguments, stdin=b"", under=(), **options):
    line = [*under, BINARY, *map(str, arguments)]
    done = subprocess.run(line, input=stdin, capture_output=True, timeout=120, **options)
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())


class Report(dict):
    """A JSON report, whose exit status has been compared with its findings."""

    def __init__(self, command, *arguments, **options):
        done = run(command, "--format", "json", *arguments, **options)
        assert done.stderr == ""
        super().__init__(json.loads(done.stdout))
        severities = [["note", "warning", "error"].index(finding["severity"]) for finding in self["findings"]]
        assert done.returncode == max(severities, default=0)
        self.ids = [finding["id"] for finding in self["findings"]]
        self.alarms = [finding["id"] for finding in self["findings"] if finding["severity"] != "note"]
        self.first = self["findings"][0] if self.ids else None
        self.transport = self["verdict"]["transport"]
        self.best = [port["name"] for port in self["ports"] if port["best"]]

    def says(self, text):
        return text in json.dumps(self.first)


def explain(text, *arguments):
    return Report("explain", *arguments, stdin=text if isinstance(text, bytes) else text.encode())


def refusal(*arguments, **options):
    """The one line with which ibdoctor declines to run."""
    done = run(*arguments, **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)
    return done.stderr
