"""Prints how ibdoctor compares with its peers. Arguments name the benchmarks to run; the default is all."""

import functools
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import cluster
import fabrics
import jobs
import logs
import records
import snapshots
import verbs
from guest import quoted
from loopback import Loopback
from ratio import Ratio, interleaved, peak_megabytes, processor_seconds, times_in, times_on_host
from simulator import Simulator


def check(lab):
    # With this setting Debian's Open MPI, which is found through PATH, is healthy.
    commands = "ibdoctor check", "ucx_info -d", "ibv_devinfo"
    ours, ucx_info, devinfo = times_in(lab().n1, *commands, env={"OMPI_MCA_pml": "ucx"})
    yield Ratio("check / ucx_info -d", ours, ucx_info, 1.0)
    yield Ratio("check / ibv_devinfo", ours, devinfo, 2.0, binding=False)


def run(lab):
    # A program that loads Open MPI, so that the stack must be found, and then ends at once.
    lab().n1.root("patchelf --add-needed libmpi.so.40 --output /usr/local/bin/mpi-true /bin/true")
    job = quoted(*jobs.line(jobs.OPENMPI, env=jobs.PML_UCX))
    commands = "ibdoctor run -- mpi-true", "mpi-true", job
    wrapped, bare, whole = times_in(lab().n1, *commands, env=jobs.PML_UCX)
    yield Ratio("time that run adds / a two-rank job", [one - other for one, other in zip(wrapped, bare)], whole, 0.05)


def ping(lab):
    def ours() -> dict:
        return json.loads(lab().n1.user("ibdoctor ping --format json n2").stdout)["speeds"][0]

    def perftest(program: str, column: int) -> float:
        client = verbs.pair(lab(), program, verbs.LISTENS_ON_TCP, f"{program} n2")
        return float(re.search(r"^ *(?:2|65536) .*", client.stdout, re.M)[0].split()[column])

    speeds, latencies, bandwidths = interleaved(
        ours, lambda: perftest("ib_send_lat -F", 4), lambda: perftest("ib_write_bw -F -n 300", 3), rounds=5
    )
    yield Ratio(
        "ping's latency / ib_send_lat", [one["latency"]["median_us"] for one in speeds], latencies, 1.2, unit="us"
    )
    mebibytes = [one["gbps"] * 1e9 / 8 / 2**20 for one in speeds]
    yield Ratio("ping's bandwidth / ib_write_bw", mebibytes, bandwidths, 0.9, at_least=True, unit="MiB/s")


def explain(_):
    search = "rg -ci 'openfabrics|ibv_|ucx +(warn|error)|nccl warn|mpi_init'"
    for kind, write, bound in ("ordinary", logs.ordinary, 1.5), ("all errors", logs.all_errors, 10.0):
        with tempfile.NamedTemporaryFile(suffix=".log") as log:
            write(log, 1 << 30)
            command = f"{cluster.BINARY} explain {log.name}"
            yield Ratio(f"explain / rg, 1 GB, {kind}", *times_on_host(command, f"{search} {log.name}", rounds=3), bound)
            yield Ratio(f"explain's memory, {kind}", [peak_megabytes(command)], [64], 1.0, unit="MB")


def cluster_from(_):
    with tempfile.TemporaryDirectory() as folder:
        small, large = (snapshots.write(Path(folder), count) for count in (1000, 10000))
        ours = f"{cluster.BINARY} cluster --from "
        jq = shlex.join(["jq", "-c", ".schema", *map(str, large.iterdir())])
        on_large, on_small, peer = times_on_host(f"{ours}{large}", f"{ours}{small}", jq, rounds=3)
        yield Ratio("cluster --from / jq, 10,000 nodes", on_large, peer, 0.5)
        yield Ratio("cluster --from, 10,000 / 1,000", on_large, on_small, 12.0)
        yield Ratio("cluster's memory, 10,000 nodes", [peak_megabytes(f"{ours}{large}")], [500], 1.0, unit="MB")


def cluster_ping(_):
    with tempfile.TemporaryDirectory() as folder:
        nodes = Loopback(Path(folder), 1000)
        line = [cluster.BINARY, *nodes.command, "--format", "json"]
        pairs = json.loads(subprocess.run(line, env=nodes.environment, stdout=subprocess.PIPE).stdout)["pairs"]
        assert len(pairs) >= 1499 and not any(pair["state"] == "not-tested" for pair in pairs)
        yield Ratio("launches of --ping, 1,000 nodes", [len(nodes.launches())], [3], 1.0, unit="launches")


def watch(_):
    """The ranks sleep, so that all processor time beyond that of starting them is watch's."""
    seconds = 60
    job = ["sh", "-c", f"for rank in $(seq 128); do PMI_RANK=$rank sleep {seconds} & done; wait"]
    ours, bare = processor_seconds([str(cluster.BINARY), "watch", "--", *job]), processor_seconds(
        [*job[:2], job[2].replace(f"sleep {seconds}", "sleep 0")]
    )
    yield Ratio("watch's share of a core, 128 ranks", [1000 * (ours - bare)], [1000 * seconds], 0.01)


def history(_):
    with tempfile.TemporaryDirectory() as folder:
        small, large = (records.write(Path(folder), count) for count in (100, 1000))
        ours = f"{cluster.BINARY} history --root "
        jq = shlex.join(["jq", "empty", *map(str, large.rglob("*.jsonl"))])
        on_large, on_small, peer = times_on_host(f"{ours}{large}", f"{ours}{small}", jq, rounds=1)
        yield Ratio("history / jq, a week of 1,000 nodes", on_large, peer, 0.5)
        yield Ratio("history, 1,000 / 100 nodes", on_large, on_small, 12.0)
        yield Ratio("history's memory", [peak_megabytes(f"{ours}{large}")], [200], 1.0, unit="MB")


def fabric(_):
    def milliseconds(*commands, **spy):
        start = time.perf_counter()
        for command in commands:
            quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=folder)
            assert subprocess.run(command, env=simulator.on(**spy), **quiet).returncode in (0, 1)
        return 1000 * (time.perf_counter() - start)

    ours, peers = [[cluster.BINARY, "fabric", "--interval", "0"]], [["ibnetdiscover"], ["ibqueryerrors"]]
    with tempfile.TemporaryDirectory() as folder, Simulator(fabrics.three_levels(36, 18), Path(folder)) as simulator:
        simulator.manage()
        for name, bound, rounds, spy in ("", 2 / 3, 3, {}), (", delayed", 1 / 3, 1, {"SPY_DELAY_US": "500"}):
            times = interleaved(
                *(functools.partial(milliseconds, *lines, **spy) for lines in (ours, peers)),
                rounds=rounds,
                warm_up=not spy,
            )
            yield Ratio(f"fabric / infiniband-diags{name}", *times, round(bound, 3))
        line = shlex.join(
            ["env", "-C", folder, *(f"{name}={value}" for name, value in simulator.on().items()), *map(str, ours[0])]
        )
        yield Ratio("fabric's memory, 5,832 hosts", [peak_megabytes(line)], [200], 1.0, unit="MB")


# Each yields ratios. `lab()` boots the guests when first called, so one that runs on the host needs none.
BENCHMARKS = {
    "check": check,
    "run": run,
    "explain": explain,
    "ping": ping,
    "cluster": cluster_from,
    "launches": cluster_ping,
    "watch": watch,
    "history": history,
    "fabric": fabric,
}


def main(names: list[str]) -> int:
    if set(names) - set(BENCHMARKS):
        sys.exit(f"the benchmarks are: {', '.join(BENCHMARKS)}")
    missed = False
    with ExitStack() as stack:
        lab = functools.cache(lambda: stack.enter_context(cluster.lab()))
        for name in names or BENCHMARKS:
            for ratio in BENCHMARKS[name](lab):
                print(ratio, flush=True)
                missed |= ratio.binding and not ratio.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
