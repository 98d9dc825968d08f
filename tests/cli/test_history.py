"""Recording, reading the records, and what `health` and `explain` make of them."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess

import pytest
from counting import HISTORY, job, recall, record, sample, set_counters, write_past
from tool import BINARY, PROJECT, Report, refusal, run

FILE = f"{HISTORY}/node07.jsonl"
RESTRICTED = {"id": "transport-restricted", "summary": "UCX_TLS leaves no RDMA", "setting": "UCX_TLS=tcp"}


def drain_reason(node):
    done = run("health", "--root", node.root)
    assert done.returncode == (2 if done.stdout else 0)
    return done.stdout


def test_a_drop_between_two_records_is_named_with_its_time(node):
    record(record(node, link_downed=0), link_downed=1)
    report = recall(node)
    assert (report.ids, report.first["hosts"]) == (["link-flapping"], "node07")
    assert report.says("mlx5_0:1") and report.first["from"] <= report.first["to"]
    assert "when:" in run("history", "--root", node.root).stdout


def test_one_record_is_no_all_clear_and_none_is_an_error(node):
    assert "--record" in refusal("history", "--root", node.root)
    assert "two samples" in recall(record(node))["verdict"]["summary"]
    assert "nothing was found" in recall(record(node))["verdict"]["summary"]


def test_findings_name_the_jobs_that_they_touched(node):
    steps = [(60, [job(1)], 0), (55, [job(2)], 0), (50, [job(2), job(3)], 900), (45, [job(4)], 900)]
    write_past(node, *(sample(ago, jobs, symbol_error=count) for ago, jobs, count in steps))
    assert recall(node).first["jobs"] == ["2", "3"]
    assert [recall(node, "--job", number).ids for number in (1, 3, 4)] == [[], ["port-errors"], []]
    assert recall(node, "--job", 1).transport == "rdma"
    assert "job 9" in refusal("history", "--root", node.root, "--job", 9)


@pytest.mark.parametrize(
    "since, found", [("2h", True), ("52m", True), ("47 minutes ago", False), ("2001-02-03 04:05", True), ("1w", True)]
)
def test_since(node, since, found):
    write_past(node, sample(55), sample(50, link_downed=1), sample(45, link_downed=1))
    assert bool(recall(node, "--since", since).ids) == found


def test_a_time_that_is_not_understood(node):
    assert "--since takes" in refusal("history", "--root", record(node).root, "--since", "5 months")


def test_tcp_jobs_are_listed_by_node_hours(node):
    node.write("etc/ibdoctor.toml", 'history = "/shared/records"')
    for host in "n1", "n2", "n3":
        long = [job(7, "tcp", RESTRICTED), job(8)] if host != "n3" else [job(6, "tcp")]
        samples = [sample(ago, long * (ago < 120), host) for ago in range(120, -1, -5)]
        write_past(node, *samples, folder="shared/records")
    report = recall(node)
    listed = [(one["job"], one["hosts"], round(one["node_hours"])) for one in report["tcp_jobs"]]
    assert listed == [("7", "n[1-2]", 4), ("6", "n3", 2)]
    assert report.ids == ["transport-restricted", "tcp-fallback", "tcp-fallback"] and report.says("UCX_TLS=tcp")
    assert [one["job"] for one in recall(node, "-w", "n[3-4]")["tcp_jobs"]] == ["6"]
    assert "n4" in recall(node, "-w", "n[3-4]")["remarks"][0]


def test_a_counter_that_was_unreadable_once_has_not_risen(node):
    write_past(node, sample(15, symbol_error=900), sample(10), sample(5, symbol_error=900))
    assert recall(node).ids == []


def test_a_stuck_counter_is_mentioned(node):
    write_past(node, sample(10, link_downed=255), sample(5, link_downed=255))
    assert "stuck" in recall(node)["remarks"][0]


def test_a_record_is_open_to_all_and_holds_no_secret(node):
    node.process(70, "app").write("proc/70/maps", "7f00-7f10 r-xp 0 00:00 1 /usr/lib64/libmpi.so.40")
    node.write("proc/70/cmdline", "app\0--key=hunter2").write("proc/70/environ", "SLURM_JOB_ID=12\0TOKEN=hunter2\0")
    node.setenv(SLURM_JOB_ID="11", SLURM_JOB_USER="bob", UCX_TLS="hunter2")
    assert run("history", "--record", "--root", node.root, umask=0o077).returncode == 0
    text = (node.root / FILE).read_text()
    assert [(one["id"], one["user"]) for one in json.loads(text)["jobs"]] == [("12", "ada"), ("11", "bob")]
    assert "hunter2" not in text
    assert [(node.root / path).stat().st_mode & 0o777 for path in (FILE, HISTORY)] == [0o644, 0o755]


def test_a_line_that_a_kill_has_cut_costs_only_itself(node):
    file = record(node, link_downed=0).root / FILE
    file.write_text(file.read_text() + file.read_text()[:40])
    report = recall(record(node, link_downed=1))
    assert report.ids == ["link-flapping"] and "1 damaged line" in report["remarks"][0]


def test_a_full_disk_leaves_the_records_whole(node):
    before = (record(node).root / FILE).read_bytes()

    def limit_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20,) * 2)

    assert "cannot write" in refusal("history", "--record", "--root", node.root, preexec_fn=limit_size)
    assert (node.root / FILE).read_bytes() == before


def test_the_oldest_records_make_room(node):
    file = record(node).root / FILE
    line = file.read_text()
    file.write_text(line * (2**24 // len(line)))
    newest = (record(node, link_downed=1).root / FILE).read_text().splitlines()[-1]
    assert 2**23 < file.stat().st_size < 2**24 and "link_downed" in newest
    assert recall(node)["remarks"] == [] and os.listdir(file.parent) == [file.name]


def test_records_made_at_once_are_all_kept(node):
    writers = [subprocess.Popen([BINARY, "history", "--record", "--root", node.root]) for _ in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert "8 samples" in recall(node)["context"]


def test_a_link_in_the_tree_does_not_lead_out_of_it(node, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (node.root / "var").symlink_to(outside)
    assert recall(record(node)).ids == [] and list(outside.iterdir()) == []


def test_the_first_format_opens_and_a_newer_one_is_named(node):
    (node.root / HISTORY).mkdir(parents=True)
    shutil.copy(PROJECT / "tests/formats/history-1.jsonl", node.root / FILE)
    report = recall(node)
    assert (report.ids, report["remarks"]) == (["link-flapping", "transport-restricted", "tcp-fallback"], [])
    with open(node.root / FILE, "a") as file:
        file.write('{"ports": 7, "schema": 2}\r\n')
    assert "newer" in recall(node)["remarks"][0]


def test_a_port_that_keeps_flapping_drains_until_it_has_been_quiet_for_an_hour(node):
    set_counters(node, link_downed=3, port_xmit_data=1)
    write_past(node, *(sample(200 - 60 * count, link_downed=count) for count in range(4)))
    assert drain_reason(node).startswith("link-flapping: the link of mlx5_0:1 went down 3 times")
    assert run("health", "--root", node.root, "--ignore", "link-flapping").returncode == 0
    write_past(node, *(sample(300 - 60 * count, link_downed=count) for count in range(4)))
    assert drain_reason(node) == ""


def test_reboots_and_a_single_drop_do_not_drain(node):
    set_counters(node, link_downed=9, port_xmit_data=1)
    write_past(node, *(sample(50 - 10 * count, boot=str(count), link_downed=2 * count) for count in range(4)))
    assert drain_reason(node) == ""
    assert drain_reason(write_past(node, sample(10, link_downed=8))) == ""


def test_drops_since_an_old_sample_do_not_drain(node):
    set_counters(node, link_downed=3, port_xmit_data=1)
    assert drain_reason(write_past(node, sample(90 * 24 * 60))) == ""
    assert drain_reason(write_past(node, sample(30))) != ""


def test_drops_are_known_only_from_a_counter_that_was_read(node):
    assert drain_reason(set_counters(record(node, symbol_error=7), link_downed=4)) == ""
    for count in 4, 0, 1:
        record(node, link_downed=count)
    assert recall(node).ids == ["link-flapping"]


def test_software_rdma_beside_a_card_may_go(node):
    node.adapter("rxe0", link="Ethernet").remove("sys/class/infiniband/rxe0/device")
    assert drain_reason(record(node).remove("sys/class/infiniband/rxe0")) == ""


def test_a_reader_with_a_lock_cannot_stop_the_recording(node):
    with open(record(node).root / FILE) as reader:
        fcntl.flock(reader, fcntl.LOCK_SH)
        assert "2 samples" in recall(record(node))["context"]


def test_a_job_without_records_is_explained_by_its_log(node):
    report = Report("explain", PROJECT / "examples/slurm-4312.out", "--job", 4312, "--root", record(node).root)
    assert report.alarms and "no record of job 4312" in str(report["remarks"])


def test_a_card_that_is_gone_drains_until_it_is_back_or_the_site_accepts_it(node, tmp_path):
    card = record(node.adapter("mlx5_1")).root / "sys/class/infiniband/mlx5_1"
    card.rename(tmp_path / "card")
    assert drain_reason(node).startswith("rail-missing: mlx5_1 is gone")
    assert drain_reason(record(node)) != "" and recall(node).ids == ["rail-missing"]
    assert drain_reason(node.write("etc/ibdoctor.toml", "active_ports = 1")) == ""
    (tmp_path / "card").rename(card)
    assert drain_reason(node.remove("etc/ibdoctor.toml")) == ""


def test_the_only_card_drains_too_and_a_renamed_one_does_not(node):
    cards = record(node).root / "sys/class/infiniband"
    (cards / "mlx5_0").rename(cards / "ibp1s0")
    assert drain_reason(node.write("sys/class/infiniband_verbs/uverbs0/ibdev", "ibp1s0")) == ""
    assert "mlx5_0 is gone" in drain_reason(node.remove("sys/class/infiniband/*", "sys/class/infiniband_verbs"))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_does_not_drain_on_a_users_records(node):
    assert drain_reason(record(record(node, link_downed=0), link_downed=5)) != ""
    os.chown(node.root / FILE, 54321, 54321)
    assert drain_reason(node) == ""


def test_explain_puts_what_was_measured_before_its_guesses(node):
    log = b"[n1:12] ib_mlx5_log.c:171  Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)"
    write_past(node, sample(10, [job(5)]), sample(5, [job(5)], link_downed=1))
    assert Report("explain", "--root", node.root, stdin=log).ids[0] != "link-flapping"
    assert Report("explain", "--root", node.root, "--job", 5, stdin=log).ids[0] == "link-flapping"
    assert Report("explain", "--root", node.root, "--job", 5).ids == ["link-flapping"]


def test_other_nodes_are_asked_through_the_launcher(node):
    write_past(node, sample(10), sample(5, link_downed=1))
    launcher = f"""/bin/sh -c 'test $0 = node07 && exec "$@" --root {node.root}' {{host}}"""
    report = Report("history", "-w", "node[07-08]", "--launcher", launcher)
    assert (report.ids, report.first["hosts"]) == (["link-flapping"], "node07")
    assert report["remarks"][0].startswith("Nothing is known of node08")
