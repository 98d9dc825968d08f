import json

import pytest
from tool import PROJECT, Report, refusal, run

SAMPLES = sorted((PROJECT / "tests/formats").glob("snapshot-*.json"))


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_every_released_format_opens_whole(sample):
    assert holds(json.loads(run("snapshot", "--from", sample).stdout)["node"], json.loads(sample.read_text())["node"])
    assert Report("check", "--from", sample).ids[0] == "memlock-limited"


def test_the_live_host_and_its_snapshot_agree():
    assert Report("check", "--from", "-", stdin=run("snapshot").stdout.encode()) == Report("check")


def test_secrets_stay_out(node):
    secret = ["SLURM_JWT", "AWS_SECRET_ACCESS_KEY", "HF_TOKEN", "NCCL_AUTH_TOKEN", "FI_PSM2_UUID", "OMPI_ARGV", "HOME"]
    node.setenv(**dict.fromkeys([*secret, "OMPI_MCA_orte_precondition_transports"], "hunter2"), UCX_IB_PKEY="0x1")
    saved = run("snapshot", *node.options()).stdout
    assert "hunter2" not in saved and "UCX_IB_PKEY" in saved


def test_packages_are_saved(node):
    node.write("installed-rpms", "rdma-core-46.0-1.el9.x86_64    Mon 1 Jan\nvim-9-1.x86_64")
    assert json.loads(run("snapshot", *node.options()).stdout)["node"]["system"]["packages"] == {
        "rdma-core": "46.0-1.el9.x86_64"
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "Prolog {1} starts\n\n" + text + "Job ended {0}\n",
        lambda text: json.dumps(json.loads(text)),
    ],
)
def test_a_snapshot_opens_as_people_save_it(save):
    saved = save(SAMPLES[0].read_text()).encode()
    assert Report("check", "--from", "-", stdin=saved) == Report("check", "--from", SAMPLES[0])


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "is empty"),
        ("hello", "not a snapshot"),
        ('{"schema": 1, "node": {"adap', "damaged"),
        ('{"schema": 1, "node": {"adapters": 7}}', "damaged"),
        ('{"schema": 1, "findings": []}', "a report is not a snapshot"),
        ('{"schema": 99, "nodes": []}', "newer ibdoctor"),
        ('{"schema": 1, "node": ' + "[" * 100000 + "}", "nested deeper"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_snapshot_is_refused(text, cause):
    assert cause in refusal("check", "--from", "-", stdin=text.encode())
