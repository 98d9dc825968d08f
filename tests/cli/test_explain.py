"""How explain weighs messages against each other, and the forms in which logs arrive."""

import gzip
import io
import json
import tarfile

import pytest
from tool import Report, explain, refusal, run

RETRY = "n1:7:8 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.9<4000> with error 12, opcode 0, len 8\n"
MEMLOCK = "libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.\n"
OPENIB_GIVES_UP = (
    "WARNING: There was an error initializing an OpenFabrics device.\n  Local host: n1\n" + "-" * 70 + "\n"
)
ON_RDMA = "[n1:42:0] ucp_worker.c:1783 UCX INFO inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)\n"
UNREACHABLE = "At least one pair of MPI processes are unable to reach each other for MPI communications.\n"
OUT_OF_MEMORY = "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=7.0 cgroup.\n"


@pytest.mark.parametrize(
    "cause, message, look_alike",
    [
        ("peer-unreachable", RETRY, RETRY.replace("error 12", "error 4")),
        (
            "fork-unsafe",
            'An MPI process has executed an operation involving a call to the "fork()" system call',
            "our program has a call to fork() in it",
        ),
        (
            "hw-contexts-exhausted",
            "PSM2 no free contexts available: hfi_userinit: assign_context command failed: Device or resource busy",
            "hfi1 contexts: total 28, free 28",
        ),
        (
            "openib-unknown-adapter",
            "WARNING: No preset parameters were found for the device that Open MPI detected:",
            "no preset was found for the solver",
        ),
        (
            "queue-pairs-exhausted",
            "A process failed to create a queue pair. This usually means either the device has run out of queue pairs",
            "created a queue pair",
        ),
    ],
)
def test_rules_that_only_a_log_can_show(cause, message, look_alike):
    assert cause in explain(message).alarms[:2]
    assert cause not in explain(look_alike).ids


def test_an_unseen_library_is_understood_by_its_call_and_errno():
    assert explain("libnovel: net.rs:88 ibv_reg_mr() gave Cannot allocate memory").alarms[0] == "memlock-limited"
    assert explain("novel: bad completion, IBV_WC_RETRY_EXC_ERR").alarms[0] == "peer-unreachable"


def test_a_cascade_counts_only_alone():
    assert explain(UNREACHABLE).alarms
    assert explain(MEMLOCK + UNREACHABLE).ids == ["memlock-limited"]


def test_a_warning_is_harmless_when_the_job_used_rdma():
    assert explain(OPENIB_GIVES_UP).alarms
    report = explain(OPENIB_GIVES_UP + ON_RDMA)
    assert (report.alarms, report.transport) == ([], "rdma")
    assert explain(OPENIB_GIVES_UP + ON_RDMA.replace("n1", "n2")).alarms


def test_a_note_becomes_the_cause_when_the_job_used_tcp():
    no_device = "n1:7:8 [0] NCCL INFO NET/IB : No device found.\n" + "step 1\n" * 1000
    assert explain(no_device).alarms == []
    report = explain(no_device + "n1:7:8 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/Socket/0\n")
    assert (report.alarms[0], report.transport) == ("no-rdma-device", "tcp")


def test_a_death_that_is_not_ours_and_its_echo():
    report = explain(OUT_OF_MEMORY + RETRY)
    assert (report.ids, report.alarms) == (["not-rdma"], []) and report.says("memory")
    assert explain(MEMLOCK + OUT_OF_MEMORY).ids == ["memlock-limited"]


@pytest.mark.parametrize(
    "prefix",
    [
        "n7: ",
        "n7:   3: ",
        "May  6 07:08:09 n7 slurmstepd[42]: ",
        "2024-05-06T07:08:09+0000 n7 app[42]: ",
        "[pod/n7/main] 2024-05-06T07:08:09.123456789Z ",
    ],
)
def test_a_prefix_names_the_host(prefix):
    report = explain(f"{prefix}libibverbs: Warning: RLIMIT_MEMLOCK\n{prefix}is 32768 bytes.\n")
    assert (report.ids, report.first["hosts"]) == (["memlock-limited"], "n7")


def test_4000_ranks_give_one_finding(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress("".join(f"n{rank // 8}: {MEMLOCK}" for rank in range(2000)).encode()))
    (tmp_path / "b").write_text("".join(f"n{rank // 8}: {MEMLOCK}" for rank in range(2000, 4000)))
    (finding,) = Report("explain", tmp_path / "a.gz", tmp_path / "b")["findings"]
    assert (finding["count"], finding["hosts"]) == (4000, "n[0-499]")
    assert finding["evidence"][0]["source"].endswith("a.gz:1")


@pytest.mark.parametrize("filler", [b"x", b"word ", b"\r", b"\0", b"\xff"])
def test_a_message_after_one_endless_line(filler):
    assert explain(b"go " + filler * (3_000_000 // len(filler)) + b" " + MEMLOCK.encode()).ids == ["memlock-limited"]


def test_what_is_no_text_is_named():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.addfile(tarfile.TarInfo("job.log"))
    assert "tar archive" in refusal("explain", stdin=archive.getvalue())
    assert "UTF-16LE" in refusal("explain", stdin=MEMLOCK.encode("utf-16-le"))


def test_control_characters_do_not_reach_the_terminal():
    done = run("explain", stdin=b"libibverbs: no userspace device-specific driver found for \x1b]0;x\x07\x9b2J\x7f")
    assert done.returncode == 2 and done.stdout.replace("\n", "").isprintable()


def site_signature(tmp_path, **keys):
    entry = {
        "id": "ours",
        "match": "FABRIC DENIED on {host}",
        "means": "denied",
        "certain": "device-permissions",
        **keys,
    }
    path = tmp_path / "site.toml"
    path.write_text("[[message]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items()))
    return path


def test_a_site_adds_a_signature(tmp_path):
    log = "wrapper: FABRIC DENIED on n3"
    assert explain(log).ids == []
    report = explain(log, "--signatures", site_signature(tmp_path))
    assert (report.ids, report.first["hosts"], report.first["meaning"]) == (["device-permissions"], "n3", "denied")


def test_a_site_replaces_a_signature(tmp_path):
    assert explain(MEMLOCK, "--signatures", site_signature(tmp_path, id="verbs-small-memlock")).ids == []


def test_a_familiar_line_still_begins_a_message_late_in_a_log():
    on_sockets = "n1:7:8 [0] NCCL INFO Using network Socket\n"
    assert explain(on_sockets + "nNodes 2\n").alarms
    early = (on_sockets + "step 1\n" * 30000) * 8
    assert explain(early).alarms == [] and explain(early + on_sockets + "nNodes 2\n").alarms


@pytest.mark.parametrize(
    "keys, complaint",
    [({"match": "denied ("}, "bad pattern"), ({"match": r"\d+"}, "plain word"), ({"certain": "nonesuch"}, "nonesuch")],
)
def test_a_bad_signature_is_refused_with_its_line(tmp_path, keys, complaint):
    message = refusal("explain", "--signatures", site_signature(tmp_path, **keys), stdin=b"log")
    assert "site.toml:1" in message and complaint in message


def test_another_nodes_facts_do_not_clear_a_job(node):
    log = "No OpenFabrics connection schemes reported.\nLocal host: {}\nCPCs attempted: udcm"
    assert explain(log.format("node07"), *node.options()).ids == []
    assert "memlock-limited" in explain(log.format("node08"), *node.options()).ids


def test_the_first_words_of_a_message_are_enough():
    assert "memlock-limited" in explain("No OpenFabrics connection schemes").ids
