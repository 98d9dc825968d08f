"""`fabric` on ibsim, with the real OpenSM and the real infiniband-diags."""

import re
import threading
from contextlib import ExitStack

import fabrics
import pytest
from simulator import Simulator
from tool import Report, refusal, run

SHAPES = [fabrics.two_levels, fabrics.three_levels, fabrics.four_rails, fabrics.torus, fabrics.irregular]
ERRORS = dict(SymbolErrorCounter=4200, PortRcvErrors=310)


@pytest.fixture
def simulate(tmp_path):
    with ExitStack() as stack:

        def start(plan, managed=True):
            simulator = stack.enter_context(Simulator(plan, tmp_path))
            simulator.master = simulator.manage() if managed else None
            return simulator

        yield start


def places(report):
    """Each alarm, with the ends of its cables."""
    alarms = [one for one in report["findings"] if one["severity"] != "note"]
    ends = [{(end["name"], end["port"]) for cable in one.get("cables", []) for end in cable} for one in alarms]
    return list(zip(report.alarms, ends))


def from_text(text):
    return Report("fabric", "--from", "-", stdin=text.encode())


@pytest.mark.parametrize("shape", SHAPES)
def test_a_healthy_fabric_is_silent_and_is_the_one_that_ibnetdiscover_sees(simulate, shape):
    simulator = simulate(plan := shape())
    report = simulator.judge("--save", "live.json", interval=0.01)
    assert (report.alarms, report["remarks"]) == ([], []) and (report.ids == [] or shape is fabrics.irregular)
    (simulator.folder / "dump").write_text(dump := simulator.output_of("ibnetdiscover"))
    counts = [len(re.findall(f"(?m)^{start}", dump)) for start in ("Ca", "Switch", r"\[")]
    assert [report["fabric"]["hosts"], report["fabric"]["switches"], 2 * report["fabric"]["links"]] == counts
    assert counts[0] + counts[1] == len(plan)
    assert Report("diff", "dump", "live.json", cwd=simulator.folder)["changes"] == []
    for tool in ["ibnetdiscover", "-p"], ["iblinkinfo"], ["iblinkinfo", "-l"]:
        other = from_text(simulator.output_of(*tool))
        assert other["fabric"] == report["fabric"] | {"managers": []}
        assert other.alarms == [] or shape is fabrics.irregular  # these do not tell an old card from a slow link


CN9, UPLINK = {("cn9 mlx5_0", 1), ("leaf2", 3)}, {("leaf2", 9), ("spine2", 3)}
CABLING_FAULTS = {
    "slow": (lambda plan: plan.set_rate("cn9-0", 1, "4xEDR"), [("link-degraded", CN9)]),
    "narrow": (lambda plan: plan.set_rate("leaf2", 9, "1xHDR"), [("link-degraded", UPLINK)]),
    "unplugged": (lambda plan: plan.unplug("leaf2", 9), [("cable-missing", UPLINK)]),
    "loop": (
        lambda plan: plan.unplug("leaf2", 11).unplug("leaf2", 12).join(("leaf2", 11), ("leaf2", 12)),
        [("cable-misplaced", {("leaf2", 11), ("leaf2", 12)})],
    ),
    "uplinks swapped": (
        lambda plan: plan.swap(("leaf2", 9), ("leaf3", 11)),
        [("cable-misplaced", {("leaf2", 9), ("spine3", 5)}), ("cable-misplaced", {("leaf3", 11), ("spine2", 3)})],
    ),
    "host and uplink swapped": (
        lambda plan: plan.swap(("cn9-0", 1), ("leaf3", 7)),
        [("cable-misplaced", {("leaf2", 3), ("leaf3", 7)})],
    ),
    # Two hosts of one rail are as well connected as before, and one that is gone looks like an unused port.
    "hosts swapped": (lambda plan: plan.swap(("cn9-0", 1), ("cn20-0", 1)), []),
    "host unplugged": (lambda plan: plan.unplug("cn9-0"), []),
}


@pytest.mark.parametrize("fault", CABLING_FAULTS)
def test_a_fault_of_the_cabling_is_found_at_its_place(simulate, fault):
    change, expected = CABLING_FAULTS[fault]
    simulator = simulate(change(fabrics.two_levels()))
    assert places(simulator.judge()) == expected
    for tool in ["ibnetdiscover"], ["ibnetdiscover", "-p"], ["iblinkinfo"]:
        assert places(from_text(simulator.output_of(*tool))) == expected


def test_rails_that_are_crossed_or_missing(simulate):
    report = simulate(fabrics.four_rails().swap(("cn2-1", 1), ("cn2-2", 1)).unplug("cn9-3")).judge()
    assert [(one["id"], one["hosts"]) for one in report["findings"]] == [
        ("cable-misplaced", "cn2"),
        ("cable-missing", "cn9"),
    ]
    assert report.alarms == report.ids and "cn9 mlx5_3 to leaf8" in str(report)


def test_another_model_and_an_unnamed_adapter_are_notes(simulate):
    plan = fabrics.four_rails()
    plan["cn3-0"].model, plan["cn9-1"].description = 0x1017, "MT4123 ConnectX6   Mellanox Technologies"
    report = simulate(plan).judge()
    assert (report.ids, report.alarms) == (["node-differs"] * 2, [])
    assert report.first["hosts"] == "cn3" and "leaf6 port 3" in str(report["findings"][1])


@pytest.mark.parametrize(
    "counters, rule",
    [
        (ERRORS, "port-errors"),
        (dict(LinkDownedCounter=37), "link-flapping"),
        (dict(PortXmitWait=900_000_000, PortXmitDiscards=150), "fabric-congested"),
        (dict(PortXmitWait=900_000_000, LinkDownedCounter=3, SymbolErrorCounter=9), None),
    ],
)
def test_a_total_far_above_its_peers_is_likely(simulate, counters, rule):
    simulator = simulate(fabrics.two_levels())
    simulator.count("leaf2", 3, **counters)
    for report in simulator.judge(), from_text(
        simulator.output_of("ibnetdiscover") + simulator.output_of("ibqueryerrors")
    ):
        assert places(report) == [(rule, CN9)] * bool(rule)
        assert not rule or (report.first["confidence"], report.first["hosts"]) == ("likely", "cn9")
    assert from_text(simulator.output_of("ibqueryerrors", "-r")).alarms == [rule] * bool(rule)
    simulator.count("leaf2", 3, **dict.fromkeys(counters, 0))
    assert simulator.judge().ids == []


def test_growth_is_certain(simulate):
    simulator, is_done = simulate(fabrics.two_levels()), threading.Event()

    def count_up():
        count = 0
        while not is_done.is_set():
            simulator.count("leaf2", 9, PortRcvErrors=(count := count + 1) % 65000)
            is_done.wait(0.005)

    (thread := threading.Thread(target=count_up)).start()
    try:
        report = simulator.judge(interval=1)
    finally:
        is_done.set()
        thread.join()
    assert (places(report), report.first["confidence"]) == ([("port-errors", UPLINK)], "certain")


@pytest.mark.parametrize("switch, ports", [("spine2", 12), ("leaf3", 6)])
def test_a_silent_switch_is_one_finding(simulate, switch, ports):
    simulator = simulate(plan := fabrics.two_levels())
    simulator.console(f'Error "{switch}" 100')
    around = {(far, port) for far, port, _ in plan[switch].cables.values() if plan[far].is_switch}
    for report in simulator.judge(), from_text(simulator.output_of("ibnetdiscover")):
        assert places(report) == [("switch-unresponsive", around)] and len(around) == ports


def test_a_lossy_switch_is_named_and_nothing_behind_it_is_blamed(simulate):
    simulator = simulate(fabrics.two_levels(count=4, spines=2, size=36))
    simulator.console('Error "leaf3" 10')
    report = simulator.judge()
    assert (places(report), report["fabric"]["hosts"]) == ([("switch-unresponsive", {("leaf3", None)})], 72)


def test_a_silent_host_is_no_silent_switch(simulate):
    simulator = simulate(fabrics.two_levels())
    simulator.console('Error "cn9-0" 100')
    assert places(simulator.judge()) == [("node-unreachable", {("leaf2", 3)})]


@pytest.mark.parametrize("address", ["GUID", "LID"])
def test_a_duplicate_address(simulate, address):
    simulator = simulate(plan := fabrics.two_levels())
    lid = re.search(r" lid (\d+)", simulator.console('Dump "cn9-0"'))[1]
    simulator.console(f'Guid "cn20-0" {plan["cn9-0"].guid:#x}' if address == "GUID" else f'Baselid "cn20-0"[1] {lid}')
    report = simulator.judge()
    assert (report.ids, report.first["hosts"]) == (["address-duplicated"], "cn[9,20]") and report.says(address)


def test_no_manager_a_dead_one_and_a_standby(simulate):
    simulator = simulate(fabrics.two_levels(), managed=False)
    for report in simulator.judge(), *(
        from_text(simulator.output_of(tool)) for tool in ("ibnetdiscover", "iblinkinfo")
    ):
        assert report.ids == ["no-subnet-manager"] and report.says("configured the fabric")
    master = simulator.manage()
    standby = simulator.manage("cn9-0", 1, "Entering STANDBY state")
    report = simulator.judge()
    assert (report.ids, report["fabric"]["managers"]) == ([], ["master on cn1 mlx5_0", "standby on cn9 mlx5_0"])
    for manager in standby, master:
        manager.terminate()
        manager.wait()
    assert simulator.judge().ids == ["no-subnet-manager"]


def test_five_faults_at_once(simulate):
    plan = fabrics.three_levels().set_rate("cn9-0", 1, "4xEDR").unplug("spine6", 7).swap(("leaf13", 5), ("leaf14", 6))
    simulator = simulate(plan)
    simulator.count("core1", 2, **ERRORS)
    simulator.console('Error "leaf7" 100')
    report = simulator.judge()
    assert set(report.alarms) == {
        "link-degraded",
        "cable-missing",
        "cable-misplaced",
        "port-errors",
        "switch-unresponsive",
    }
    assert len(report.alarms) == 6 and "spine6 has 3 of 4 uplinks" in str(report)


def test_only_get_is_sent_and_at_most_four_directed_packets_wait(simulate, tmp_path):
    simulator = simulate(fabrics.three_levels())
    simulator.count("leaf2", 3, **ERRORS)
    simulator.console('Error "spine5" 100')
    simulator.judge(interval=0.01, SPY_LOG=str(tmp_path / "sent"))
    classes, methods, attributes, waiting = zip(*(map(int, line.split()) for line in open(tmp_path / "sent")))
    assert (set(classes), set(methods), max(waiting)) == ({0x81, 0x04}, {1}, 4)
    assert {0x11, 0x15, 0x20, 0x12, 0x1D} <= set(attributes)
    assert "SymbolErrorCounter == 4200" in simulator.output_of("ibqueryerrors")


def test_diff_shows_a_lost_host_and_a_counter_that_has_risen(simulate):
    simulator = simulate(fabrics.two_levels())
    simulator.judge("--save", "before.json")
    simulator.console('Unlink "cn9-0"')
    simulator.count("leaf2", 9, SymbolErrorCounter=20)
    simulator.judge("--save", "after.json")
    report = Report("diff", "before.json", "after.json", cwd=simulator.folder)
    assert sorted(places(report)) == [("cable-missing", CN9), ("port-errors", UPLINK)]
    assert [(change["hosts"], change["after"]) for change in report["changes"]] == [("cn9", None)]


def test_check_names_the_switch_port_of_a_faulty_link(simulate):
    simulator = simulate(fabrics.two_levels(), managed=False)
    report = Report("check", cwd=simulator.folder, env=simulator.on("cn9-0"))
    assert "the cable of ibsim0:1 leads to leaf2 port 3" in str(report["findings"])


def test_without_access_it_gives_the_command_for_an_administrator():
    assert "sudo ibdoctor fabric --save" in refusal("fabric", "--port", "no_such_card:1")
    assert run("fabric", "--port", "mlx5_0:x").returncode == 3
