import json

import reports
from tool import Report, refusal, run


def save(tree, path):
    assert run("snapshot", *tree.options(), "-o", path).returncode == 0
    return path


def test_the_fifth_report_leads_with_the_modes_and_the_lost_rule(bare, tmp_path):
    reports.udev_rule_lost(bare).chmod(0o666, "dev/infiniband/uverbs0", "dev/infiniband/rdma_cm")
    bare.write("etc/udev/rules.d/90-ib.rules", 'KERNEL=="uverbs*", MODE="0666"')
    before = save(bare.write("installed-rpms", "rdma-3.3-3.noarch\nopenmpi-1.5-1.x86_64"), tmp_path / "before.json")
    bare.remove("etc/udev/rules.d/*").chmod(0o660, "dev/infiniband/*").write("proc/sys/kernel/osrelease", "2.6.32")
    after = save(bare.write("installed-rpms", "rdma-3.6-1.noarch\nopenmpi-1.6-1.x86_64"), tmp_path / "after.json")
    report = Report("diff", before, after)
    assert report.alarms[0] == "device-permissions"
    assert [(change["what"], change["findings"]) for change in report["changes"]] == [
        ("/dev/infiniband/rdma_cm", ["device-permissions"]),
        ("/dev/infiniband/uverbs0", ["device-permissions"]),
        ("udev rule in /etc/udev/rules.d/90-ib.rules", ["device-permissions"]),
        ("package rdma", ["device-permissions"]),
        ("kernel", []),
        ("package openmpi", []),
    ]
    text = run("diff", before, after).stdout
    assert text.index("uverbs0: 0666") < text.index('MODE="0666" -> absent') < text.index("error[")
    back = Report("diff", after, before)
    assert (back.ids, back["cleared"][0]["id"]) == ([], "device-permissions")


def test_what_always_changes_is_left_out(node, tmp_path):
    before = save(node.setenv(SLURM_JOB_ID="1").process(7, "slurmd"), tmp_path / "before.json")
    node.setenv(SLURM_JOB_ID="2", OMPI_MCA_orte_hnp_uri="9").remove("proc/7").process(8, "slurmd")
    node.write("sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", 99)
    assert Report("diff", before, "--root", node.root)["changes"] == []


def test_what_is_unknown_has_not_changed(node, tmp_path):
    before = save(node, tmp_path / "before.json")
    assert Report("diff", before, "--root", node.remove("dev", "proc/modules").root)["changes"] == []


def test_one_snapshot_is_compared_with_this_host(tmp_path):
    saved = json.loads(run("snapshot").stdout)
    saved["node"]["system"]["kernel"] = "2.6"
    changes = Report("diff", "-", stdin=json.dumps(saved).encode())["changes"]
    assert [(change["what"], change["before"]) for change in changes] == [("kernel", "2.6")]


def test_folders_are_compared_node_by_node(nodes):
    before = nodes.healthy(4).save()
    for number in 2, 3:
        nodes[number].unload("ib_uverbs")
    del nodes[4]
    report = Report("diff", before, nodes.save())
    assert (report.first["id"], report.first["hosts"]) == ("kernel-module-missing", "node[02-03]")
    linked = [(change["what"], change["hosts"]) for change in report["changes"] if change["findings"]]
    assert ("module ib_uverbs", "node[02-03]") in linked and report["remarks"] == [f"Only in {before}: node04."]
    assert "folder" in refusal("diff", before)


def test_this_node_is_judged_for_what_the_snapshot_was_taken_for(bare, tmp_path):
    line = ["--", "mpirun", "--mca", "btl", "openib,self", "./app"]
    run("snapshot", *reports.ethernet_card(bare).options(), "-o", tmp_path / "before.json", *line)
    report = Report("diff", tmp_path / "before.json", "--root", bare.root)
    assert (report["changes"], report["cleared"], report.ids) == ([], [], [])
