"""Runs a plan of a fabric in ibsim, with the real OpenSM."""

import glob
import os
import subprocess
import time
import uuid
from contextlib import ExitStack

from tool import PROJECT, Report

SPY = PROJECT / "build/tests/spy/libdatagram_spy.so"
# The manager sweeps once, and changes no link, so that it mends no fault.
ONE_SWEEP = "sweep_interval 0\nsweep_on_trap FALSE\nforce_log_flush TRUE\n"
ONE_SWEEP += "".join(f"force_link_{what} 0\n" for what in ("speed", "speed_ext", "width"))


class Simulator(ExitStack):
    def __init__(self, plan, folder):
        super().__init__()
        self.plan, self.folder = plan, folder
        self.environment = {"IBSIM_SOCKNAME": uuid.uuid4().hex[:16], "PATH": os.environ["PATH"] + ":/usr/sbin"}
        with open(folder / "net", "w") as net:
            for name, device in plan.cabled().items():
                kind = "Switch" if device.is_switch else "Ca"
                net.write(f"vendid=0x2c9\ndevid={device.model:#x}\n{kind.lower()}guid={device.guid:#x}\n")
                net.write(f'{kind} {device.size} "{name}" # "{device.description}"\n')
                net.writelines(
                    f'[{n}] "{far}"[{m}] # lid 0 {rate}\n' for n, (far, m, rate) in sorted(device.cables.items())
                )
                net.write("\n")
        sizes = ["-N", len(plan), "-S", len(plan), "-P", sum(device.size + 1 for device in plan.values())]
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ibsim = self.start(["ibsim", "-s", *sizes, "net"], self.environment, **pipes)
        self.prompt()
        self.console("")  # by the second prompt, its sockets exist

    def start(self, command, environment, **streams):
        tethered = [
            "setpriv",
            "--pdeathsig",
            "KILL",
            "env",
            *(f"{name}={value}" for name, value in environment.items()),
        ]
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        process = self.enter_context(
            subprocess.Popen([*tethered, *map(str, command)], cwd=self.folder, **quiet | streams)
        )
        self.callback(process.kill)
        return process

    def prompt(self):
        text = b""
        while not text.endswith(b"sim> "):
            text += (more := os.read(self.ibsim.stdout.fileno(), 1 << 16))
            assert more, "ibsim has ended"
        return text.decode()

    def console(self, line):
        os.write(self.ibsim.stdin.fileno(), f"{line}\n".encode())
        return self.prompt()

    def on(self, adapter="cn1-0", **spy):
        """The environment of a program on that host."""
        (library,) = glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")
        return self.environment | {"SIM_HOST": adapter, "LD_PRELOAD": f"{SPY} " * bool(spy) + library, **spy}

    def manage(self, adapter="cn1-0", priority=14, until="SUBNET UP"):
        (home := self.folder / f"opensm-{adapter}").mkdir()
        (home / "conf").write_text(ONE_SWEEP)
        (log := home / "log").touch()
        environment = self.on(adapter) | {"OSM_TMP_DIR": home, "OSM_CACHE_DIR": home}
        manager = self.start(["opensm", "-F", home / "conf", "-f", log, "-p", priority], environment)
        while until not in log.read_text():
            assert manager.poll() is None, log.read_text()
            time.sleep(0.02)
        return manager

    def count(self, name, port, **counters):
        for counter, value in counters.items():
            self.console(f'PerformanceSet "{name}"[{port}] PortCounters.{counter}={value}')

    def judge(self, *arguments, interval=0, **spy):
        return Report("fabric", "--interval", interval, *arguments, env=self.on(**spy), cwd=self.folder)

    def output_of(self, *command):
        """With its warnings, as a terminal shows them."""
        mixed = dict(stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        return subprocess.run(command, env=self.on(), cwd=self.folder, text=True, timeout=120, **mixed).stdout
