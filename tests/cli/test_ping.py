"""ping without RDMA: starting the far end, and the conversation with it, over loopback."""

import os
import re
import socket
import subprocess

import pytest
from tool import BINARY, Report, refusal


@pytest.fixture
def ssh(tmp_path):
    """Gives the environment in which ssh is that script."""

    def install(script):
        (tmp_path / "ssh").write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "ssh").chmod(0o755)
        return {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    return install


@pytest.fixture
def listener():
    command = [BINARY, "ping", "--listen", "--tethered"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.ticket = process.stdout.readline() + process.stdout.readline()
        port, process.token = re.search(rb"ticket-(\d+)-(\w+)", process.ticket).groups()
        process.connect = lambda: socket.create_connection(("localhost", int(port)))
        yield process


def test_the_far_end_is_started_past_a_banner(ssh):
    report = Report("ping", "localhost", env=ssh('echo Welcome; exec sh -c "${!#}"'))
    assert "node-unreachable" not in report.ids and report["speeds"][-1]["over"] == "TCP"


def test_a_refused_login_is_not_blamed_on_rdma(ssh):
    report = Report("ping", "localhost", env=ssh("echo 'Permission denied (publickey).' >&2; exit 255"))
    assert (report.ids[0], report.transport) == ("node-unreachable", "unknown") and report.says("publickey")


def test_strangers_do_not_disturb_the_listener(listener):
    strangers = [listener.connect() for _ in range(100)]
    strangers[-1].sendall(listener.token[:-1] + b"!" * 500)
    strangers[-2].sendall(listener.token[:-1])
    report = Report("ping", "--ticket", "localhost", stdin=listener.ticket)
    assert "node-unreachable" not in report.ids and listener.wait(60) == 0


@pytest.mark.parametrize("note", [b"Dffffffff", b"D-0000001", b"F00000001x", b"D00000002hi", b"?00000000"])
def test_a_bad_note_ends_the_listener(listener, note):
    with listener.connect() as peer:
        peer.sendall(listener.token + note)
        assert listener.wait(60) == 3 and b"lost the other node" in listener.stderr.read()


def test_the_listener_ends_with_its_parent(listener):
    listener.stdin.close()
    assert listener.wait(60) == 3


def test_bad_usage(ssh):
    assert "needs a host" in refusal("ping")
    assert "no host name" in refusal("ping", "n1;reboot")
    assert "no ticket" in refusal("ping", "--ticket", "localhost", stdin=b"hello")
    assert "has no port nonesuch" in refusal("ping", "--port", "nonesuch", "localhost", env=ssh('exec sh -c "${!#}"'))
