"""The playbooks with an Excel workbook as the cabling plan."""

import csv
import json

import openpyxl
import pytest

from lab import HostSpec

pytestmark = pytest.mark.full


def play(ansible, cluster, playbook, plan, status):
    variables = {"infiniband_stack": "inbox", "infiniband_expected_topology": plan, "infiniband_report_dir": "."}
    return ansible.play(cluster, f"ibkit.infiniband.{playbook}", variables=variables, status=status)


def test_a_scan_is_compared_with_all_visible_sheets_and_never_replaces_the_workbook(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"), HostSpec("node02"), fabric=True)
    cluster.hosts["node01"].run("apt-get update && apt-get install --yes infiniband-diags")
    cluster.fabric.start_manager("spine01")
    titles, *cables = csv.reader(cluster.fabric.cable_list().splitlines())
    book = openpyxl.Workbook()
    for name, rows in {"Hall 1": cables[:3], "Hall 2": cables[3:], "Rev A": [["leaf77", 1, "leaf78", 1]]}.items():
        sheet = book.create_sheet(name)
        for row in (["Cabling plan"], [], titles, *rows):
            sheet.append([int(cell) if str(cell).isdigit() else cell for cell in row])
        sheet.merge_cells("A1:E1")
    book["Rev A"].sheet_state = "hidden"
    book.create_sheet("BMC logins").append(["admin", "s3cret"])
    book.save(ansible.folder / "plan.xlsx")

    run = play(ansible, cluster, "discover", "plan.xlsx", status=0)

    assert run.says("plan.xlsx: hidden sheets are left out of the plan: 'Rev A'")
    assert run.output.count("hidden sheets") == 1
    assert json.loads((ansible.folder / "fabric.json").read_text())["findings"] == []
    search = "grep -rl '{}' /var/cache/ibkit/uploads /var/lib/ibkit"
    copies = [cluster.hosts["node01"].run(search.format(text), check=False).stdout for text in ("Hall 2", "s3cret")]
    assert copies[0] and not copies[1]

    # A workbook is known by its content, so it can have the name of a download.
    plan = (ansible.folder / "plan.xlsx").rename(ansible.folder / "found-cables.csv")
    content = plan.read_bytes()
    cluster.fabric.swap(("leaf01", 21), ("leaf01", 22))

    run = play(ansible, cluster, "health", plan.name, status=2)

    assert "link_swapped" in {
        one["check"] for one in json.loads((ansible.folder / "fabric.json").read_text())["findings"]
    }
    assert plan.read_bytes() == content and run.says("is an input of this run")
    assert "SwitchName=leaf02 Nodes=node02" in (ansible.folder / "health" / "topology.conf").read_text()

    variables = {"infiniband_stack": "inbox", "infiniband_expected_topology": plan.name}
    run = ansible.play(cluster, "ibkit.infiniband.bringup", "--check", variables=variables)

    assert run.says("The cabling plan: Sheet 'BMC logins' has no table of cables")


def test_a_bad_workbook_is_refused_by_its_own_name_before_any_host_is_touched(ansible, start_cluster):
    cluster = start_cluster(HostSpec("node01"))
    plan = ansible.folder / "plan.xlsx"
    book = openpyxl.Workbook()
    book.active.append(["This is no plan."])
    book.save(plan)

    run = play(ansible, cluster, "bringup", plan.name, status=2)

    [finding] = json.loads((ansible.folder / "report.json").read_text())["findings"]
    assert finding["check"] == "input_refused" and str(plan) in finding["message"]
    assert "openpyxl" not in finding["message"]
    assert "workbooks/" not in run.output and run.recap("changed") == {"node01": 0}

    plan.write_bytes(plan.read_bytes()[:-100])
    run = play(ansible, cluster, "firmware", plan.name, status=2)
    assert run.says("plan.xlsx is damaged or cut short") and run.recap("changed") == {"node01": 0}
