"""`watch` stays out of its command's way. What it measures is tested in the lab."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from counting import set_counters
from tool import BINARY, refusal, run

COUNT_SIGNALS = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("ready", flush=True)
count = 0
while signal.sigwait([signal.SIGINT, signal.SIGUSR1]) == signal.SIGINT:
    count += 1
    print("got", flush=True)
sys.exit(40 + count)
"""


def started(*command, **options):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    watch = subprocess.Popen([BINARY, "watch", "--", *command], **pipes | options)
    assert watch.stdout.readline() == "ready\n"
    return watch


def test_streams_and_status_are_the_commands():
    done = run("watch", "--", "sh", "-c", "cat; echo oops >&2; exit 7", stdin=b"data\n")
    assert (done.returncode, done.stdout) == (7, "data\n")
    assert done.stderr.startswith("oops\nibdoctor watch") and done.stderr.count("\n") < 8


def test_the_command_gets_nothing_of_watch_but_its_mark():
    line = [
        "sh",
        "-c",
        "ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; env | grep -v ^IBDOCTOR_WATCH= | sort",
    ]

    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    bare = subprocess.run(line, capture_output=True, text=True, preexec_fn=prepare)
    assert run("watch", "--", *line, preexec_fn=prepare).stdout == bare.stdout


@pytest.mark.parametrize("command, status", [("no-such-program", 127), ("/", 126)])
def test_a_command_that_cannot_start(command, status):
    done = run("watch", "--", command)
    assert done.returncode == status and "cannot run" in done.stderr


def test_a_signal_to_the_whole_group_arrives_once():
    # Real-time signals are queued, so a second one could not merge with the first.
    count = """import signal, sys
wanted = [signal.SIGRTMIN, signal.SIGRTMIN + 1]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
sys.exit(40 + len(list(iter(lambda: signal.sigwait(wanted), wanted[1]))))"""
    watch = started(sys.executable, "-c", count, start_new_session=True)
    os.killpg(watch.pid, signal.SIGRTMIN)
    watch.send_signal(signal.SIGRTMIN + 1)
    watch.communicate()
    assert watch.returncode == 41


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2])
def test_a_signal_is_passed_on_and_ends_both_alike(number):
    watch = started("sh", "-c", "echo ready; exec sleep 100", preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    watch.send_signal(number)
    assert "Verdict" in watch.communicate()[1] and watch.returncode == -number


def test_ctrl_c_reaches_the_command_once():
    keyboard, terminal = pty.openpty()

    def take_terminal():
        os.setsid()
        os.close(os.open(os.ttyname(terminal), os.O_RDWR))
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    watch = started(sys.executable, "-c", COUNT_SIGNALS, stdin=terminal, preexec_fn=take_terminal)
    os.write(keyboard, b"\x03")
    assert watch.stdout.readline() == "got\n"
    watch.send_signal(signal.SIGUSR1)
    assert "was not seen" not in watch.communicate()[1] and watch.returncode == 41


def test_the_job_goes_on_when_the_sampling_dies():
    watch = started("sh", "-c", "echo ready; read line; echo $line; exit 5")
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            text = status.read_text()
        except OSError:
            continue
        if f"PPid:\t{watch.pid}\n" in text and "Name:\tsh\n" not in text:
            os.kill(int(status.parent.name), signal.SIGKILL)
    output, report = watch.communicate("alive\n")
    assert (output, watch.returncode) == ("alive\n", 5) and "the end of the job was not seen" in report


@pytest.mark.parametrize(
    "options, complaint",
    [
        (["--config", "/no/such.toml"], "/no/such.toml"),
        (["-o", "/no/such/report"], "cannot write"),
        (["-w", "far", "--launcher", "no-such-launcher {host}"], "not watched"),
        (["-w", "far", "--launcher", "false {host}"], "Not watched: far"),
    ],
)
def test_its_own_troubles_leave_the_job_alone(options, complaint):
    done = run("watch", *options, "--", "sh", "-c", "echo ran; exit 4")
    assert (done.returncode, done.stdout) == (4, "ran\n") and complaint in done.stderr


def test_the_report_is_saved_and_traffic_within_a_node_is_no_tcp(tmp_path):
    chat = (
        "import socket, time; s = socket.create_server(('127.0.0.1', 0)); c = socket.create_connection(s.getsockname())"
    )
    chat += "; a = s.accept(); c.send(bytes(50000)); time.sleep(0.5)"
    done = run("watch", "--format", "json", "-o", tmp_path / "report", "--", sys.executable, "-c", chat)
    report = json.loads((tmp_path / "report").read_text())
    assert (report["verdict"]["transport"], report["findings"], report["exit_status"]) == ("unknown", [], 0)
    assert "Verdict" in done.stderr


def test_without_a_command_the_ports_are_shown_live(node):
    line = [BINARY, "watch", "--root", set_counters(node, link_downed=0).root, "--interval", "0.05"]
    watch = subprocess.Popen(line, stdout=subprocess.PIPE, text=True)
    assert any("mlx5_0:1" in row and "none" in row for row in watch.stdout)
    node.write("next", 2).root.joinpath("next").rename(
        node.root / "sys/class/infiniband/mlx5_0/ports/1/counters/link_downed"
    )
    assert any("link_downed +2" in row for row in watch.stdout)
    watch.terminate()
    assert "warning[link-flapping]" in watch.stdout.read() and watch.wait() == 1
    assert run("watch", "--root", node.root, "--interval", "0.01", "--count", 3).stdout.count("SENDING") == 3


def test_a_node_without_ports_has_nothing_to_show(bare):
    assert "no RDMA port" in refusal("watch", "--root", bare.root)
