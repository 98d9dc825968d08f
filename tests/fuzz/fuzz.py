"""Runs each fuzz target for a number of seconds, or for 0, once on its seeds and on the inputs that once broke it.

Usage: fuzz.py BUILD SECONDS [TARGET...]. The corpus, and any input that breaks a target, stay in that build folder.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PASTE = """CA 'mlx5_0'\n\tCA type: MT4123\n\tPort 1:\n\t\tState: Active\n\t\tPhysical state: LinkUp\n\t\tRate: 100
\t\tBase lid: 3\n\t\tSM lid: 1\n\t\tLink layer: InfiniBand
hca_id:\tmlx4_0\n\ttransport:\tInfiniBand (0)\n\t\tport:\t1\n\t\t\tstate:\tPORT_DOWN (1)\n\t\t\tactive_mtu:\t1024 (3)
\t\t\tlink_layer:\tEthernet\n\t\t\tGID[  0]:\tfe80::5054:ff:fe00:1, RoCE v2
$ ulimit -l\n64\nmax locked memory       (kbytes, -l) 64\ncrw------- 1 root root 231, 192 Jan  1 00:00 uverbs0
ib_core 4096 2 mlx5_ib,ib_uverbs\nlink mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth0
mlx5_0 port 1 ==> ib0 (Up)\n$ mpirun --mca btl ^openib -x UCX_TLS=tcp ./app\n Open MPI: 4.1.4\n MCA btl: tcp (MCA v2)
"""
SCRIPTS = [
    'export A="${B:-$(dirname "$0")}" C=(a b)\nf() { ulimit -Sl 64; return; }\nf && srun --mpi=pmix "${C[@]}" <in',
    "if [[ -z $A || 1 -lt 2 ]]; then shift; elif x; then set -- a; fi\ncase $1 in a|b) cat <<E\nx\nE\n;; esac",
    "for i in a; do eval export X=$i; done | docker run -it --ulimit memlock=-1 --shm-size=1g -e X image app",
    "sbatch -N2 --export=ALL,A=1 --wrap 'apptainer exec -B a:b image app'",
]
SYSTEM_FILES = [
    "* - memlock 64\n@hpc soft memlock unlimited",
    'KERNEL=="uverbs*|rdma_cm", GROUP="hpc", \\\n MODE:="0660"\nSUBSYSTEM=="infiniband_mad", MODE="0666"',
    "blacklist ib_uverbs\ninstall rdma_ucm /bin/false",
    "[Service]\nLimitMEMLOCK=64K:8M\nKillMode=process",
    ". /etc/sysconfig/$NAME\nulimit -S -l 64",
    "PropagateResourceLimits=MEMLOCK,CORE\nMpiDefault=pmix",
    "ada:x:5:5::/home/ada:/bin/sh",
    "hpc:x:7:ada",
    'ID=rhel\nPRETTY_NAME="release 6"',
    "UsePAM no",
    "ib_core 1 0",
    "Name:\tslurmd\nPPid:\t1",
    "Max locked memory 65536 unlimited bytes",
    "0::/system.slice/slurmd.service",
    "include /etc/*.conf\n/usr/lib",
    "Package: rdma-core\nStatus: install ok installed\nVersion: 44",
]


def texts(pattern):
    return [path.read_text() for path in sorted(PROJECT.glob(pattern))]


def frames(message):
    packed = zlib.compress(message.encode()).hex()
    parts = [packed[start : start + 256].ljust(256, "0") for start in range(0, len(packed), 256)]
    digits = [f"{'a' * 16}{number:05x}{len(parts):05x}{part}" for number, part in enumerate(parts)]
    return "".join(f"n1: {{{one}{zlib.crc32(one.encode()):08x}}}\n" for one in digits)


def seeds():
    snapshot = json.dumps(json.loads(texts("tests/formats/snapshot-1.json")[0]))
    node, signatures = json.loads(snapshot)["node"], [text for text in texts("src/*/*/*.toml") if "[[message]]" in text]
    end = {"device": "mlx5_0", "port": 1, "gid": 0, "pkey": 0, "address": "192.0.2.7"}
    failure = {"side": "far", "step": "ibv_reg_mr", "error": 110, "status": ""}
    trial = {"ports": {"near": end, "far": end}, "scheme": "oob", "failure": failure}
    notes = ["ibdoctor ping 1", '{"schema":1,"node":{}}', "plain\n" + "none\t1 0 0\t192.0.2.7\n" * 2, "a" * 32, "1 2 3"]
    return {
        "fabric": [*texts("tests/dumps/*"), *texts("tests/formats/fabric-1.json"), '0x0002c90300000001 "leaf1" # a'],
        "history": texts("tests/formats/history-1.jsonl"),
        "log": texts("tests/logs/*")
        + [message["example"] for text in signatures for message in tomllib.loads(text)["message"]],
        "paste": [PASTE, "".join(f"> {line}\r\n" for line in PASTE.splitlines())],
        "parameters": [
            "mpirun --mca btl ^openib -x UCX_TLS=rc --host a,b ./app\npml = ucx /* c */\n--mca btl self\n"
            "btl_openib_receive_queues = P,128,256:S,2048,256\nbtl_openib_if_include=mlx5_0:1\n"
            "btl_tcp_if_include=192.0.2.0/24\n[x]\nUCX_NET_DEVICES=mlx5_0:1\nUCX_IB_PKEY=0x8001\nNCCL_IB_HCA=^=mlx5:1"
        ],
        "script": SCRIPTS,
        "site-file": texts("tests/formats/site-*.toml"),
        "signatures": [text[: text.index("[[message]]", 1500)] for text in signatures],
        "node-set": ["node[01-09/2,12],r[1-2]n1", "n[1-9]!n3&n[2-5]^x", "# hosts\nn1 slots=4\nn2:4\r\n"],
        "snapshot": [snapshot],
        "cluster-messages": [frames("hello"), json.dumps({"nodes": {"near": node, "far": node}, "trials": [trial]})],
        "ping": ["".join(f"D{len(note):08x}{note}" for note in notes) + "F00000005a\nb\n1" * 9],
        "journal": texts("tests/formats/journal-*.json"),
        "system-files": ["\f".join(SYSTEM_FILES)],
    }


def fuzz(build, target, inputs, seconds):
    corpus, found = build / "corpus" / target, PROJECT / "tests/fuzz/found" / target
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as folder:
        for number, text in enumerate(inputs):
            Path(folder, str(number)).write_text(text)
        line = [build / "fuzzer", f"-artifact_prefix={build}/{target}-", "-timeout=60"]
        line += [f"-max_total_time={seconds}", corpus] if seconds else ["-runs=0"]
        environment = {**os.environ, "FUZZ_TARGET": target, "FUZZ_SCRATCH": scratch}
        done = subprocess.run([*line, folder, *[found] * found.exists()], env=environment, capture_output=True)
    log = done.stderr.decode(errors="replace").splitlines()
    shown = ["FAILED", *log[-70:]] if done.returncode else [line for line in log if line.startswith("Done")]
    print(f"{target}:", "\n".join(shown), flush=True)
    return done.returncode == 0


def main(build, seconds, *targets):
    inputs = seeds()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = pool.map(lambda target: fuzz(Path(build), target, inputs[target], int(seconds)), targets or inputs)
        return not all(list(passed))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
