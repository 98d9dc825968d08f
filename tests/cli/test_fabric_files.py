"""Dumps of fabrics, as they are saved, pasted and damaged, and the formats that `fabric` writes."""

import gzip
import json
import subprocess
import textwrap

import fabrics
import pytest
from test_site_tools import PROMTOOL
from tool import PROJECT, Report, explain, refusal, run

FORMATS = ["ibnetdiscover", "lst", "db_csv"]
FAULTS = ["cable-missing", "link-degraded"]


@pytest.fixture
def plan():
    return fabrics.two_levels().unplug("leaf2", 9).set_rate("cn9-0", 1, "4xEDR")


def judged(text, *arguments):
    return Report("fabric", "--from", "-", *arguments, stdin=text if isinstance(text, bytes) else text.encode())


def printed(form, plan):
    return run("fabric", "--from", "-", "--format", form, stdin=plan.ibnetdiscover().encode()).stdout


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_gives_the_same_findings(plan, form):
    report = judged(getattr(plan, form)())
    assert (report.alarms, report["fabric"]["hosts"], report["fabric"]["switches"]) == (FAULTS, 36, 9)
    assert report.says("leaf2 has 5 of 6 uplinks") and report.says("leaf2 port 9 to spine2 port 3")
    assert report.first["hosts"] == "cn[7-12]"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


VARIANTS = {
    "crlf": each_line(lambda line: line + "\r"),
    "cr": lambda text: text.replace("\n", "\r"),
    "quoted": each_line(lambda line: "> > " + line),
    "coloured": each_line(lambda line: f"\x1b[32m{line}\x1b[0m"),
    "spaced": each_line(lambda line: line.expandtabs() + "  \n"),
    "mailed": each_line(lambda line: textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False)),
    "logged": lambda text: f'\ufeffHello,\nsee [1] of our "dumps":\n[root@head ~]# dump\n{text}[root@head ~]# exit\n',
    "twice": lambda text: text + text,
    "gzipped": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("form", FORMATS)
def test_a_dump_as_users_bring_it(plan, form, variant):
    text = getattr(plan, form)()
    changed, clean = judged(VARIANTS[variant](text)), judged(text)
    assert (changed["findings"], changed["fabric"]["links"]) == (clean["findings"], clean["fabric"]["links"])


@pytest.mark.parametrize("form", FORMATS)
def test_a_damaged_dump_is_named_and_never_turns_into_missing_cables(form):
    text = getattr(fabrics.two_levels(), form)()
    lines = text.splitlines(keepends=True)
    last = text.index("END_LINKS") if form == "db_csv" else len(text)
    damaged = [text[: last * share // 11] for share in range(2, 11)] + [text[: text.rindex("\n", 0, last * 3 // 4) + 1]]
    hole = next(index for index, line in enumerate(lines) if "cn9 " in line)
    damaged.append("".join(lines[:hole] + lines[hole + 1 :]))
    for part in [*map(str.encode, damaged), gzip.compress(text.encode())[:-200]]:
        done = run("fabric", "--from", "-", "--format", "json", stdin=part)
        assert done.returncode == 3 and "damaged or cut off" in done.stderr
        assert "cable-missing" not in done.stdout and json.loads(done.stdout)["fabric"]["whole"] is False


def test_a_list_that_could_be_cut_without_a_trace_gives_only_a_note(plan):
    report = judged(plan.lst(both_ends=False))
    assert (report.alarms, report.ids[-1]) == (["link-degraded"], "cable-missing")


def test_files_of_one_run_are_read_together(plan, tmp_path):
    (tmp_path / "ibdiagnet2.lst").write_text(plan.lst())
    (tmp_path / "ibdiagnet2.pm").write_text(plan.pm(errors=[("cn20-0", 1)]))
    for arguments in [tmp_path], sorted(tmp_path.iterdir()):
        report = Report("fabric", "--from", *arguments)
        assert report.alarms == [*FAULTS, "port-errors"] and report["findings"][2]["hosts"] == "cn20"
    assert Report("fabric", "--from", tmp_path / "ibdiagnet2.pm").alarms == ["port-errors"]


def test_the_database_has_totals_and_growth():
    findings = judged(fabrics.two_levels().db_csv(errors=[("leaf1", 1)], rises=[("leaf1", 2)]))["findings"]
    assert {(one["hosts"], one["confidence"]) for one in findings} == {("cn1", "likely"), ("cn2", "certain")}


def test_what_is_no_dump_is_refused(tmp_path):
    assert "holds no output of" in refusal("fabric", "--from", "-", stdin=b"hello\n")
    assert "cannot read" in refusal("fabric", "--from", tmp_path / "none")
    assert "newer" in refusal("fabric", "--from", "-", stdin=b'{"schema": 2, "subnet": 7}')
    saved = (PROJECT / "tests/formats/fabric-1.json").read_bytes()
    for damaged in saved[:900], saved.replace(b'"device":0', b'"device":999'):
        assert "damaged" in refusal("fabric", "--from", "-", stdin=damaged)


def test_the_first_saved_format_opens_and_saving_loses_nothing(plan, tmp_path):
    assert Report("fabric", "--from", PROJECT / "tests/formats/fabric-1.json").alarms == [*FAULTS, "port-errors"]
    first = judged(plan.db_csv(errors=[("leaf1", 1)]), "--save", tmp_path / "saved")
    assert Report("fabric", "--from", tmp_path / "saved") == first


def test_a_name_map_names_hosts_and_switches(plan, tmp_path):
    lines = ["# names", f'{plan["leaf2"].guid:#x} "rack7-top"', f'H-{plan["cn9-0"].guid:016x} gpu9 HCA-1\r']
    (tmp_path / "map").write_text("\n".join(lines))
    report = judged(plan.ibnetdiscover(), "--node-name-map", tmp_path / "map")
    assert report.says("rack7-top has 5 of 6") and "gpu9 HCA-1 to rack7-top port 3" in str(report)
    (tmp_path / "map").write_text("just some prose\n")
    assert "no node-name map" in refusal(
        "fabric", "--from", "-", "--node-name-map", tmp_path / "map", stdin=plan.lst().encode()
    )


@pytest.mark.parametrize("form", FORMATS)
def test_a_description_stays_text(plan, form):
    plan["cn9-0"].description = 'a"b,#\x1b]0;x\x07 [2] "S-0000000000000001"[1] <b>'
    text = getattr(plan, form)().encode()
    assert judged(text)["fabric"]["switches"] == 9
    for output in "text", "html", "slurm", "prometheus":
        shown = run("fabric", "--from", "-", "--format", output, stdin=text).stdout
        assert shown and "\x1b" not in shown and (output in ("text", "prometheus") or "<b>" not in shown)


def test_explain_judges_a_pasted_dump(plan):
    assert explain(f"Our jobs are slow:\n\n{plan.ibnetdiscover()}\nThanks").alarms == FAULTS
    assert explain(fabrics.two_levels().ibnetdiscover()[:3000]).alarms == []


def test_topology_conf():
    assert printed("slurm", fabrics.two_levels(count=2, spines=1, size=4)).splitlines()[1:] == [
        "SwitchName=leaf1 Nodes=cn[1-2]",
        "SwitchName=leaf2 Nodes=cn[3-4]",
        "SwitchName=spine1 Switches=leaf[1-2]",
    ]
    assert [line for line in printed("slurm", fabrics.four_rails()).splitlines() if "Nodes=" in line] == [
        "SwitchName=leaf1 Nodes=cn[1-6]",
        "SwitchName=leaf5 Nodes=cn[7-12]",
    ]
    assert "SwitchName=spine1-hosts Nodes=store1\n" in printed("slurm", fabrics.irregular())
    assert printed("slurm", fabrics.torus()).endswith("SwitchName=top Switches=leaf[1-16]\n")


def test_metrics(plan):
    text = printed("prometheus", plan)
    assert 'ibdoctor_fabric_finding{id="cable-missing",severity="warning",device="leaf2",port="9"} 1\n' in text
    subprocess.run([PROMTOOL, "check", "metrics"], input=text.encode(), check=True)


def test_slow_links_that_may_be_meant_are_a_note():
    plan = fabrics.two_levels()
    for number in range(1, 7):
        plan.set_rate(f"cn{number}-0", 1, "4xEDR")
    plan.set_rate("cn20-0", 1, "4xEDR")["cn20-0"].description = "login1 mlx5_0"
    report = judged(plan.ibnetdiscover())
    assert (report.ids, report.alarms) == (["link-degraded"], [])
