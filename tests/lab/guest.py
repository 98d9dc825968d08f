"""Runs commands in a guest.

A command is a folder on the share, and its name goes down a virtio-serial port to lab-agent. Nothing here depends on
the cables or on sshd, and any number of host processes may send commands at once.
"""

import os
import shlex
import signal
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

from report import Report

DEADLINE = 120


def quoted(*words) -> str:
    return shlex.join(map(str, words))


def within(seconds: float, condition) -> bool:
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            return False
        time.sleep(0.02)
    return True


class Command:
    """A shell line that runs, or ran, in a guest. Leaving its `with` block ends it."""

    def __init__(self, guest: "Guest", line: str, *, login=False, env=None, stdin=""):
        self.guest, self.line, self.id = guest, line, uuid.uuid4().hex
        self.folder = guest.state / "share/commands" / self.id
        variables = {"LAB_COMMAND": self.id, **(env or {})}
        script = "".join(f"export {name}={quoted(value)}\n" for name, value in variables.items()) + line
        if login:
            script = "exec " + quoted("su", "--login", "user", "--command", script)
        self.folder.mkdir()
        for name, text in {"script": script, "stdin": stdin, "stdout": "", "stderr": "", "status": ""}.items():
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o666)
        guest.send(self.id + "\n")

    def _read(self, name: str) -> str:
        return (self.folder / name).read_text(errors="replace")

    @property
    def stdout(self) -> str:
        return self._read("stdout")

    @property
    def stderr(self) -> str:
        return self._read("stderr")

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def status(self) -> int | None:
        """None while it runs."""
        text = self._read("status")
        return int(text) if text.endswith("\n") else None

    def ended(self) -> bool:
        self.guest.send("")  # Raises at once if the guest is gone.
        return self.status is not None

    def wait(self, deadline: float = DEADLINE) -> "Command":
        if not within(deadline, self.ended):
            raise TimeoutError(f"no end after {deadline} s: {self}")
        return self

    def signal(self, name: str, guest: "Guest | None" = None) -> "Command":
        """Signals all of the command's processes in its own guest, or those that it started in another."""
        return Command(guest or self.guest, quoted("lab-signal", name, self.id))

    def stop(self) -> None:
        # TERM comes first, so that a launcher can end its far ranks and give back its allocation.
        for name in "TERM", "KILL":
            if not self.ended():
                self.signal(name)
                within(20, self.ended)

    def __enter__(self) -> "Command":
        return self

    def __exit__(self, *_) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"{self.guest.name}$ {self.line}\n{self.stdout[:4000]}{self.stderr[:4000]}[status {self.status}]"


class Guest:
    def __init__(self, state: Path, number: int):
        self.state, self.number, self.name = state, number, f"n{number}"
        self.address = f"192.0.2.{number}"

    def path(self, kind: str) -> Path:
        return self.state / f"{self.name}.{kind}"

    def send(self, text: str) -> None:
        try:
            pipe = os.open(self.path("agent"), os.O_WRONLY | os.O_NONBLOCK)
        except OSError:
            raise ConnectionError(f"{self.name} of {self.state} is not running") from None
        os.write(pipe, text.encode())
        os.close(pipe)

    def running(self) -> bool:
        try:
            self.send("")
        except ConnectionError:
            return False
        return True

    def signal(self, number: signal.Signals) -> None:
        """Signals the emulator. It alone reads the agent's pipe, so a stale id is never used."""
        if self.running():
            os.kill(int(self.path("pid").read_text()), number)

    def start(self, line: str, *, login=True, **options) -> Command:
        """Starts a line as the ordinary user, in a login with PAM's limits, or else as root."""
        return Command(self, line, login=login, **options)

    def user(self, line: str, *, deadline: float = DEADLINE, **options) -> Command:
        """Runs a line to its end, whatever its status."""
        with self.start(line, **options) as command:
            return command.wait(deadline)

    def root(self, line: str, **options) -> str:
        """The output of a line that must succeed."""
        done = self.user("set -e\n" + line, login=False, **options)
        if done.status:
            raise RuntimeError(repr(done))
        return done.stdout

    def until(self, line: str, deadline: float = DEADLINE) -> None:
        """Waits for a line to succeed."""
        self.root(f"until {line}; do sleep 0.2; done", deadline=deadline)

    def ibdoctor(self, command="check", *arguments, srun=False, before="", **options) -> Report:
        """The user's report. `before` is typed ahead of the command; `srun` runs it here as a Slurm job."""
        launcher = ["srun", "--quiet", "--nodelist", self.name] if srun else []
        line = quoted(*launcher, "ibdoctor", command, "--format", "json", *arguments)
        return Report(self.user(f"{before}\n{line}".strip(), **options))

    def packets(self) -> int:
        """How many RDMA packets all ports have sent."""
        return sum(map(int, self.root("cat /sys/class/infiniband/*/ports/1/hw_counters/sent_pkts || true").split()))

    @contextmanager
    def changed(self, do: str, undo: str):
        try:
            self.root(do)
            yield
        finally:
            self.root(undo)

    @contextmanager
    def keeping(self, path: str, then=":"):
        """Puts a file back as it is now, present or absent, and runs `then`."""
        file, copy = quoted(path), f"/var/tmp/kept-{uuid.uuid4().hex}"
        save = f"if [ -e {file} ]; then cp -a {file} {copy}; fi"
        with self.changed(save, f"if [ -e {copy} ]; then mv {copy} {file}; else rm -f {file}; fi; {then}"):
            yield

    @contextmanager
    def file(self, path: str, content: str | None, then=":"):
        """Writes a file, or removes it for None. `then` runs after the change and after its reversal."""
        write = f"mkdir -p {quoted(Path(path).parent)}; cat >{quoted(path)}"
        with self.keeping(path, then):
            self.root(f"{quoted('rm', path) if content is None else write}; {then}", stdin=content or "")
            yield
