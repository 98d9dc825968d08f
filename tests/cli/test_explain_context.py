"""What `explain` makes of the same event in different circumstances."""

import json

import pytest
from tool import LOGS, Report, explain, refusal, run

NO_DEVICES = "No IB devices found\n"
RETRIES = "n1:7:8 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.9<4000> with error 12, opcode 0\n"
NO_NEIGHBOUR = "n1:7:8 [0] NCCL WARN Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_4:1, "
NO_MEMORY = "ibv_reg_mr failed: Cannot allocate memory\n"
NO_NICS = (
    "A high-performance Open MPI point-to-point messaging module was unable to find any relevant network interfaces:\n"
    f"Module: OpenFabrics (openib)\n Host: n1\n{'-' * 70}\n"
)
ON_RDMA = "[n1:42:0] ucp_worker.c:1783 UCX INFO inter-node cfg#1 tag(rc_mlx5/mlx5_0:1)\n"
ON_SOCKETS = "n1:7:8 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/Socket/0\n"
ON_NET_IB = "n1:7:8 [0] NCCL INFO Using network IB\n"
TIME_LIMIT = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-05-01T10:00:00 DUE TO TIME LIMIT ***\n"
IBSTAT = "CA 'mlx5_0'\nPort 1:\nState: Active\nPhysical state: LinkUp\nRate: 200\nLink layer: InfiniBand\n"
PERFTEST = (
    "#bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n64 5000 2.1 2.0 4.0\n65536 5000 {0} {0} 0.1\n"
)
OSU = "# OSU MPI Bandwidth Test\n# Size Bandwidth (MB/s)\n# Datatype: MPI_CHAR.\n1 3.1\n4194304 {}\n"
COLLECTIVE = "comm 0x1 rank 0 nRanks 16 nNodes {}\n 1073741824 268435456 float sum -1 99000 3.2 6.02 0\n"
LINK = "mlx5_core 0000:41:00.0 ens1: Link {}\n"
FIRMWARE = "mlx5_core 0000:41:00.0: mlx5_cmd_out_err:838:(pid 9): CREATE_MKEY(0x200) op_mod(0x0) failed, status {}\n"
VENDOR_CHECK = "[n1:9] common_ucx.c:298 rc_verbs/{}:1: matched transport list but not device list\n"
PAGE_FAULT = "{} 0000:41:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x1 address=0x2000 flags=0x20]\n"
PROTECTION = "work completion status: local protection error\n"


def advice(report, rule=None):
    return json.dumps([finding["fix"] for finding in report["findings"] if rule in (None, finding["id"])])


@pytest.mark.parametrize(
    "rule, log, look_alike",
    [
        ("memory-keys-exhausted", FIRMWARE.format("limits exceeded(0x8)"), FIRMWARE.format("bad parameter(0x3)")),
        (
            "provider-conflict",
            "n1:rank0.a: Failed to get eth0 (unit 0) cpu set",
            "n1:rank0.a: got eth0 (unit 0) cpu set",
        ),
        (
            "stack-too-old",
            "Open MPI v4.1.1\n" + VENDOR_CHECK.format("mlx5_0"),
            "Open MPI v4.1.6\n" + VENDOR_CHECK.format("mlx5_0"),
        ),
        ("stack-too-old", VENDOR_CHECK.format("mlx5_0"), VENDOR_CHECK.format("bnxt_re0")),
        ("link-flapping", "".join(map(LINK.format, ["down", "up", "down"])), LINK.format("down") + LINK.format("up")),
        ("iommu-translating", PAGE_FAULT.format("mlx5_core"), PAGE_FAULT.format("nvme")),
        ("pcie-acs-enabled", "using CUDA buffers\n" + PROTECTION, PROTECTION),
        (
            "rails-isolated",
            NO_NEIGHBOUR + "local GID ::ffff:192.0.2.7, remote GID ::ffff:198.51.100.8",
            "NET/IB : Using [0]mlx5_4:1/IB\n" + NO_NEIGHBOUR,
        ),
        (
            "rail-missing",
            "n1:1:1 [0] NCCL INFO There are mismatched physical devices between local and remote",
            ON_NET_IB,
        ),
        (
            "virtual-function-inactive",
            IBSTAT + "Node GUID: 0x0000000000000000",
            IBSTAT + "Node GUID: 0x0002c90300000001",
        ),
        ("bandwidth-low", IBSTAT + PERFTEST.format(48.1), IBSTAT + PERFTEST.format(196.3)),
        ("bandwidth-low", IBSTAT + OSU.format(1170.5), IBSTAT + OSU.format(24100.5)),
        ("bandwidth-low", IBSTAT + COLLECTIVE.format(2), IBSTAT + COLLECTIVE.format(1)),
        ("no-subnet-manager", "State: Initializing\nRate: 100\n", "State: Active\nRate: 100\n"),
        ("no-subnet-manager", "-E- Not found master subnet manager in fabric", "Master SM: Port=1 LID=1"),
        ("port-down", "mlx5_0 port 1 ==> ib0 (Down)\n", "mlx5_0 port 1 ==> ib0 (Up)\n"),
        (
            "adapter-driver-fault",
            "mlx5_core 0000:41:00.0: Firmware over 120000 MS in pre-initializing state, aborting",
            "mlx5_core 0000:41:00.0: mlx5_enter_error_state:128:(pid 1): start\n"
            "mlx5_core 0000:41:00.0: Waiting for FW initialization, timeout abort in 100s",
        ),
    ],
)
def test_a_log_shows_the_fault(rule, log, look_alike):
    assert rule in explain(log).ids
    assert rule not in explain(look_alike).ids


def test_a_figure_is_held_against_the_link_only_if_its_rate_is_known():
    assert "196 Gb/s, fits the link of 200 Gb/s" in explain(IBSTAT + PERFTEST.format(196.3))["remarks"][0]
    assert "Add the output of ibstat" in explain(PERFTEST.format(48.1))["remarks"][0]


def test_the_hardware_rules_causes_out():
    assert "gid-index-wrong" in explain(RETRIES).ids
    assert "gid-index-wrong" not in explain("n1:7:8 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB\n" + RETRIES).ids
    assert "log_num_mtt" in advice(explain("on mlx4_0: " + NO_MEMORY))
    assert "log_num_mtt" not in advice(explain("on qib0: " + NO_MEMORY))


def test_the_place_changes_the_order():
    assert explain(NO_DEVICES).ids[0] == "no-rdma-device"
    assert explain("in my container, ip shows link/infiniband, but:\n" + NO_DEVICES).ids[0] == "provider-missing"


@pytest.mark.parametrize(
    "log, fits, does_not_fit",
    [
        (NO_MEMORY, "ulimit -l unlimited", "securityContext"),
        ("$ kubectl logs job\n" + NO_MEMORY, "securityContext", "slurmd"),
        ("$ docker run image\n" + NO_MEMORY, "--ulimit memlock", "slurmd"),
        ("$ apptainer exec a.sif app\nibv_open_device failed: Permission denied", "--bind /dev/infiniband", "udev"),
        ("$ docker run image\nlibibverbs: Warning: no userspace device-specific driver found", "image", "as root"),
        ("mlx5_0: ALLOC_UAR(0x802) op_mod(0x0) failed", "PF_LOG_BAR_SIZE", "hfi1"),
        ("hfi1_0: assign_context command failed: Device or resource busy", "PSM2_SHAREDCONTEXTS", "mlxconfig"),
        ("infiniband ports on a device are not used by default. Local adapter: hfi1_0 Local port: 1", "psm2", "ucx"),
        ("NCCL WARN Call to ibv_modify_qp failed with 61 No data available", "unset NCCL_IB_GID_INDEX", "UCX"),
        (RETRIES, "NCCL_CROSS_NIC", "MPI"),
        ("/opt/spack/bin/app: UCX WARN transport 'rc' is not available", "ucx+verbs", "conda"),
    ],
)
def test_advice_fits_the_circumstances(log, fits, does_not_fit):
    text = advice(explain(log))
    assert fits in text and does_not_fit not in text


@pytest.mark.parametrize(
    "around, reason",
    [
        ("{}" + ON_RDMA, "used RDMA all the same"),
        ("/home/runner/work/app\n{}", "needs none"),
        ("$ torchrun --nnodes=1 train.py\n{}", "one node"),
        ("{}MPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD\n", "another reason"),
    ],
)
def test_a_harmless_warning_is_an_answer_with_the_way_to_silence_it(around, reason):
    assert explain(NO_NICS).alarms
    report = explain(around.format(NO_NICS))
    note = next(finding for finding in report["findings"] if finding["id"] != "not-rdma")
    assert report.alarms == [] and reason in note["effect"]
    assert note["fix"][0]["shell"] == "export OMPI_MCA_btl='^openib'"


@pytest.mark.parametrize(
    "log, transport",
    [
        (ON_NET_IB, "rdma"),
        (ON_NET_IB + RETRIES, "fails"),
        (ON_NET_IB + TIME_LIMIT, "fails"),
        (ON_SOCKETS + TIME_LIMIT, "tcp"),
        (NO_MEMORY, "fails"),
        (NO_MEMORY + ON_SOCKETS, "tcp"),
        (NO_NICS, "unknown"),
        ("It works on a single node.\nn1:7:8 [0] NCCL INFO Using network Socket\n", "tcp"),
        ("$ mpirun -n 2 ./a\n# Avg bus bandwidth : 40.1\n$ mpirun -n 64 ./a\n" + NO_MEMORY, "fails"),
        (ON_NET_IB + "CUDA out of memory. Tried to allocate 2 GiB; retrying\nTraining completed\n", "rdma"),
    ],
)
def test_the_verdict_says_how_the_job_ended(log, transport):
    assert explain(log).transport == transport


def test_runs_in_one_file_are_judged_apart():
    report = explain(f"$ mpirun -n 2 ./app\n{NO_NICS}$ mpirun -n 2 ./other\n{ON_RDMA}")
    assert report.alarms and "several runs" in report["remarks"][0]


def test_the_host_that_failed_first_is_named():
    later = RETRIES.replace("n1:", "n2:") + RETRIES.replace("n1:", "n3:")
    assert any("first error came from n9" in remark for remark in explain(f"[n9:5] {NO_MEMORY}{later}")["remarks"])


@pytest.mark.parametrize(
    "ranks, named",
    [
        ({0: 7, 1: 7, 2: 6, 3: 7}, "but rank 2 in ALLREDUCE number 6"),
        ({0: 7, 1: 7, 3: 7}, "except 2"),
        ({0: 7, 1: 7, 2: 7}, None),
    ],
)
def test_a_timeout_names_the_rank_that_differs(ranks, named):
    line = "[Rank {}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={}, OpType=ALLREDUCE, NumelIn=1)\n"
    remarks = [
        remark
        for remark in explain("".join(map(line.format, ranks, ranks.values())))["remarks"]
        if "timed out" in remark
    ]
    assert [named in remark for remark in remarks] == ([True] if named else [])


def test_a_site_may_name_causes_or_an_event(tmp_path):
    message = '[[message]]\nid = "{0}"\nmatch = "solver {0}"\nmeans = "it stopped"\n{1}\n'
    (tmp_path / "own.toml").write_text(
        message.format("one", 'certain = "port-down"')
        + message.format("two", 'likely = "mtu-mismatch"\npossible = "port-errors, fork-unsafe"')
        + message.format("three", 'event = "registration-without-memory"')
    )

    def causes(log):
        return [
            (one["id"], one["confidence"]) for one in explain(log, "--signatures", tmp_path / "own.toml")["findings"]
        ]

    assert causes("solver one") == [("port-down", "certain")]
    assert causes("solver two") == [
        ("mtu-mismatch", "likely"),
        ("port-errors", "possible"),
        ("fork-unsafe", "possible"),
    ]
    assert causes("solver three")[0] == ("memlock-limited", "likely")
    (tmp_path / "own.toml").write_text(message.format("four", 'event = "registration-refuse"'))
    assert "did you mean registration-refused?" in refusal("explain", "--signatures", tmp_path / "own.toml", stdin=b"x")


def test_the_answer_fits_one_screen_and_verbose_has_the_rest():
    brief, whole = (run("explain", *options, LOGS).stdout for options in ([], ["--verbose"]))
    assert len(brief.splitlines()) <= 45 < len(whole.splitlines())
    assert brief.count("  fix:") == 1 and "--verbose" in brief
    assert all(finding["summary"] in whole for finding in Report("explain", LOGS)["findings"])


def test_evidence_is_quoted_in_whole_words():
    assert explain(NO_MEMORY).first["evidence"][0]["text"].startswith("ibv_reg_mr ")


def test_a_healthy_job_has_no_first_error():
    assert not any(
        "first error" in remark
        for remark in explain("n1:7:8 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/IB\n" + ON_NET_IB.replace("n1", "n2"))[
            "remarks"
        ]
    )


def test_a_death_in_one_file_does_not_explain_another_away(tmp_path):
    (tmp_path / "100.out").write_text(RETRIES)
    (tmp_path / "205.out").write_text("slurmstepd: error: Detected 1 oom_kill event in StepId=205.0.\n")
    assert Report("explain", tmp_path).ids[0] == "peer-unreachable"


def test_a_json_record_gives_its_error_and_its_host():
    report = explain(json.dumps({"msg": "init failed", "error": NO_MEMORY, "host": "n7"}))
    assert (report.first["id"], report.first["hosts"]) == ("memlock-limited", "n7")


def test_the_end_of_the_job_does_not_hide_the_call_that_failed_just_before():
    failure = "UCX  ERROR ibv_create_cq(cqe=4096) failed: Cannot allocate memory\n"
    report = explain(failure + "srun: error: node06: task 1: Exited with exit code 1\n")
    assert report.ids == explain(failure).ids and report.ids[0] == "memlock-limited"
    assert report.first["evidence"][0]["text"] == "ibv_create_cq(cqe=4096) failed: Cannot allocate memory"
