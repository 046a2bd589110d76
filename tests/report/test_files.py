"""What ib_report makes of a run's records, on the bare binary."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lab import synthetic
from lab.fabric import fat_tree
from lab.paths import CHECKOUT
from lab.synthetic import call, record

STAGES = ("check", "prepare", "reboot", "subnet_managers", "configure", "host_checks", "verify")


def write(**options):
    result = call("ib_report", **options)
    assert not result.get("failed") and not result["changed"], result
    return result, json.loads((options["dest"] / "report.json").read_text())


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def data_of(options, stage, host=""):
    return next(one for one in options["records"] if (one["stage"], one["host"]) == (stage, host))["data"]


def bring_up(folder, hosts=16, faults=True):
    return synthetic.bring_up(folder, synthetic.scan_fat_tree(folder, hosts, faults, radix=8), faults)


def scan(folder, wiring, **options):
    (folder / "net").write_text(wiring.net_file())
    return call("ib_fabric", source=folder / "net", snapshot=folder / "fabric.json", fail_on="never", **options)


def differences(report):
    return {(one["kind"], one["change"], one["text"]) for one in report["previous"]["differences"]}


def test_a_sound_cluster_passes_in_every_format(tmp_path):
    result, report = write(**bring_up(tmp_path, faults=False))

    assert (result["verdict"], report["version"], report["findings"], report["todo"]) == ("pass", 1, [], [])
    verdict, fabric, plan, *not_checked, path = result["summary"]
    assert (verdict, path) == ("Verdict: pass (hosts: 16, pairs: 8, findings: 0)", f"Report: {tmp_path}/report.html")
    assert fabric.startswith("Fabric: ") and all(line.startswith("Not checked: ") for line in not_checked)
    assert plan.startswith("The cabling plan: Read as a cable list")
    assert sorted(Path(path).suffix for path in result["written"]) == [".csv", ".html", ".json", ".xml"]
    suites = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert suites.get("failures") == "0" and len(suites.find("testsuite[@name='hosts']")) == 16
    assert suites.find("testsuite[@name='clusterkit']/testcase/skipped") is not None
    assert rows_of(tmp_path / "report.csv") == []


def test_every_format_has_the_same_faults(tmp_path):
    result, report = write(**bring_up(tmp_path))

    messages = [one["message"] for one in report["findings"]]
    assert [one["check"] for one in report["findings"]] == [
        "link_missing",
        "link_degraded",
        "link_degraded",
        "slow_port",
    ]
    assert [one["message"] for one in result["findings"]] == messages
    assert all(f"error: {message}" in result["summary"] for message in messages)
    suites = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert sorted(one.text for one in suites.iter("failure")) == sorted(messages)
    assert (suites.get("failures"), int(suites.get("tests"))) == ("4", len(list(suites.iter("testcase"))))
    rows = rows_of(tmp_path / "report.csv")
    assert sorted(row["finding"] for row in rows) == sorted(messages)
    # The slow port's finding names only the host, and the snapshot tells where its cable is.
    [slow] = [row for row in rows if row["check"] == "slow_port"]
    assert (slow["node"], int(slow["port"])) == fat_tree(16, 8).peer((slow["host"], 1))


def test_a_retested_pair_is_listed_again(tmp_path):
    options = bring_up(tmp_path)
    pairs = data_of(options, "performance")["pairs"]
    pairs.append({**pairs[0], "gbps": 10, "round": 2})
    pairs.append({**pairs[0], "gbps": 11, "round": 3})

    _, report = write(**options)

    assert [(pair["round"], pair["bandwidth_gbps"]) for pair in report["pairs"][-2:]] == [(2, 10), (3, 11)]


def test_one_job_covers_a_cable_or_the_same_trouble_on_many_hosts(tmp_path):
    options = bring_up(tmp_path)
    host = next(
        end["node"].split()[0]
        for one in data_of(options, "health")["findings"]
        for end in one["ends"]
        if " " in end["node"]
    )
    narrow = {"check": "port_rate", "severity": "warning", "message": "mlx5_0 port 1 runs at 50 Gb/s."}
    slow_to_start = {"check": "port_state", "severity": "warning", "message": "mlx5_0 port 1 is in Init."}
    data_of(options, "host_checks", host)["findings"] = [narrow, slow_to_start]
    for name in options["hosts"][:12]:
        data_of(options, "reboot", name)["reboot_reasons"] = ["new firmware"]

    _, report = write(**options)

    [both] = [job for job in report["todo"] if len(job["lines"]) == 2]
    assert (both["check"], both["lines"][1]) == ("link_degraded", f"{host}: {slow_to_start['message']}")
    assert report["todo"][-1]["lines"] == ["node[01-12]: each needs a reboot: new firmware."]
    assert sorted(at for job in report["todo"] for at in job["findings"]) == list(range(4 + 1 + 12))


def test_the_snapshot_gives_the_findings_beyond_the_records_200(tmp_path):
    wiring = fat_tree(240)
    (tmp_path / "plan.csv").write_text(wiring.cable_list())
    for number in range(1, 231):
        wiring.set_rate((f"node{number:03}", 1), ["1xHDR", "1xEDR"][number % 2])  # no class has one rate
    scanned = scan(
        tmp_path, wiring, expected=tmp_path / "plan.csv", acknowledged=[{"node": "node001", "reason": "ticket 7"}]
    )
    assert len(scanned["findings"]) == 200

    result, report = write(**synthetic.bring_up(tmp_path, scanned, faults=False))

    assert len([row for row in rows_of(tmp_path / "report.csv") if row["check"] == "link_degraded"]) == 229
    assert len(result["findings"]) == 200 and result["finding_count"] == scanned["finding_count"]
    assert "ticket 7" in report["acknowledged"][0] and len(result["summary"]) < 30


@pytest.mark.parametrize(
    ("spoil", "why"), [("older", "of another scan"), ("cut", "not valid JSON"), ("gone", "fabric.json")]
)
def test_a_snapshot_that_is_not_this_runs_costs_only_the_map(tmp_path, spoil, why):
    options = bring_up(tmp_path)
    snapshot = tmp_path / "fabric.json"
    if spoil == "older":
        synthetic.scan_fat_tree(tmp_path, 16, faults=False, radix=8)
    elif spoil == "cut":
        snapshot.write_text(snapshot.read_text()[:-500])
    else:
        snapshot.unlink()

    _, report = write(**options)

    assert (len(report["findings"]), report["nodes"]) == (4, [])
    assert report["skipped"][-1].startswith("The map of the fabric") and why in report["skipped"][-1]


def test_tiers_survive_an_empty_leaf_an_empty_pod_and_a_host_on_a_spine(tmp_path):
    wiring = fat_tree(64, radix=8)
    for number in [*range(1, 5), *range(49, 65)]:
        leaf, port = wiring.devices.pop(f"node{number:02}").peers[1]
        del wiring.devices[leaf].peers[port]
    wiring.add_adapter("ufm")
    wiring.devices["spine05"].port_count += 1
    wiring.connect(("ufm", 1), ("spine05", 9))

    _, report = write(**synthetic.bring_up(tmp_path, scan(tmp_path, wiring)))

    switches = [(name.rstrip("0123456789"), tier, pod) for name, tier, pod in report["nodes"] if tier > 0]
    assert {(kind, tier) for kind, tier, _ in switches} == {("leaf", 1), ("spine", 2), ("core", 3)}
    assert {pod for kind, _, pod in switches if kind != "core"} == {1, 2, 3, 4}


def test_it_tells_what_differs_from_the_previous_run_and_keeps_that_when_written_again(tmp_path):
    _, first = write(**bring_up(tmp_path), run="first")
    assert first["previous"] is None
    [outdated] = [row for row in first["versions"] if row["odd"]]

    mended = bring_up(tmp_path, faults=False)
    result, second = write(**mended, run="second")

    found = differences(second)
    assert (second["previous"]["run"], second["previous"]["verdict"]) == ("first", "fail")
    assert {text for kind, change, text in found if kind == "finding" and change == "gone"} == {
        one["message"] for one in first["findings"]
    }
    assert ("version", "changed", f"{outdated['device']} (Adapter): from 20.28.1002 to 20.31.1014") in found
    assert sorted(change for kind, change, _ in found if kind == "link") == ["changed", "changed", "new"]
    assert len([text for kind, _, text in found if kind == "bandwidth"]) == 2
    assert f"Differences from the previous run: {len(found)}" in result["summary"]
    assert write(**mended, run="second")[1] == second
    assert differences(write(**mended, run="third")[1]) == set()


def test_a_fault_is_not_new_for_its_evidence_nor_gone_for_not_being_looked_for(tmp_path):
    options = bring_up(tmp_path)
    write(**options, run="first")
    slow = data_of(options, "performance")["findings"][0]
    slow["message"] = slow["message"].replace("170.0", "171.5").replace("two", "three")

    _, report = write(**options, run="second", fabric=False)

    assert [change for _, change, _ in differences(report)] == ["unchecked"] * 3


@pytest.mark.parametrize("stored", ["{", "[]", '{"version": 2}', '{"version": 1, "links": [[9]]}'])
def test_a_previous_report_that_cannot_be_read_is_warned_of_and_replaced(tmp_path, stored):
    (tmp_path / "report.json").write_text(stored)
    result, report = write(**bring_up(tmp_path))
    assert "not compared" in result["warnings"][0] and report["previous"] is None


def only_keys_of(old, new):
    """`new`, without the keys that later releases have added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: only_keys_of(old[key], new[key]) for key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [only_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.mark.parametrize("run", ["sound", "faults", "failures"])
def test_the_first_releases_records_give_the_report_that_it_made_of_them(tmp_path, run):
    stored = CHECKOUT / "tests" / "formats" / "1" / "runs" / run
    records = json.loads((stored / "records.json").read_text())["records"]
    old = json.loads(Path(shutil.copy(stored / "report.json", tmp_path)).read_text())

    _, report = write(records=records, snapshot=stored / "fabric.json", dest=tmp_path, run="later")

    assert report["previous"] == {"run": old.pop("run"), "verdict": old["verdict"], "differences": []}
    # These lines are worded anew, and no longer tell of images that nobody named.
    assert len(report["skipped"]) == len([line for line in old.pop("skipped") if "no image is named" not in line])
    del old["previous"]
    assert only_keys_of(old, report) == old


def test_a_report_and_a_snapshot_of_the_second_release_are_read(tmp_path):
    stored = CHECKOUT / "tests" / "formats" / "1" / "0.2.0"
    old = json.loads(Path(shutil.copy(stored / "report.json", tmp_path)).read_text())
    findings = json.loads((stored / "fabric.json").read_text())["findings"]
    scan = record("health", summary={key: old["fabrics"][0][key] for key in ("switches", "adapters", "links")})
    scan["data"] |= {"finding_count": len(findings)}

    _, report = write(flow="health", records=[scan], snapshot=stored / "fabric.json", dest=tmp_path)

    own = [one for one in old["findings"] if one["message"].startswith("Fabric 1: ")]
    assert report["findings"] == [one | {"message": one["message"].removeprefix("Fabric 1: ")} for one in own]
    assert report["cables"] == old["cables"][: len(report["cables"])] != []
    assert all(report["fabrics"][0][key] == old["fabrics"][0][key] for key in ("routing", "history", "switch_health"))
    assert len(report["previous"]["unchecked_findings"]) == len(old["findings"]) - len(findings)


def test_an_error_under_a_misspelt_key_is_refused_rather_than_passed(tmp_path):
    options = bring_up(tmp_path, faults=False)
    data_of(options, "host_checks", "node03")["findngs"] = [{"check": "pcie", "severity": "error", "message": "x8"}]

    result = call("ib_report", **options)

    assert result["failed"] and "verdict" not in result
    assert all(part in result["msg"] for part in ("node03", "host_checks", "data.findngs is not a known key"))


def test_a_scan_without_a_plan_names_the_variable_that_gives_one(tmp_path):
    scanned = scan(tmp_path, fat_tree(16, 8))
    scanned["not_checked"] = [f"Reworded {number}." for number, _ in enumerate(scanned["not_checked"])]
    result, _ = write(**synthetic.bring_up(tmp_path, scanned, faults=False))
    assert "Not checked: the cabling against a plan (`infiniband_expected_topology` is not set)." in result["summary"]


def test_a_lost_host_fails_its_case_and_a_run_without_measurements_never_passes(tmp_path):
    records = [record(stage, "a") for stage in STAGES] + [record("check", "b", "unreachable", "No route")]
    result, _ = write(records=records, hosts=["a", "b"], fabric=False, dest=tmp_path)

    assert [one["check"] for one in result["findings"]] == ["unreachable", "not_measured"]
    cases = ElementTree.parse(tmp_path / "report.xml").find("testsuite[@name='hosts']")
    assert [(case.get("name"), [part.tag for part in case]) for case in cases] == [("a", []), ("b", ["failure"])]


def test_measuring_some_hosts_again_does_not_clear_the_others(tmp_path):
    options = bring_up(tmp_path, faults=False)
    measured = data_of(options, "performance")
    measured.update(ports=measured["ports"][:12], pairs=measured["pairs"][:6])

    result, report = write(**options)

    assert [(one["check"], one["host"]) for one in report["findings"]] == [
        ("not_measured", host) for host in options["hosts"][12:]
    ]
    assert (result["verdict"], len(report["todo"])) == ("fail", 1)


def test_failed_measurements_fail_the_run_also_when_no_stage_names_their_fault(tmp_path):
    options = bring_up(tmp_path, faults=False)
    data_of(options, "performance")["verdict"] = "fail"
    checked = data_of(options, "host_checks", "node03")

    checked["findings"] = [{"check": "pcie", "severity": "error", "message": "mlx5_0 has a PCIe link of x8."}]
    assert [one["check"] for one in write(**options)[0]["findings"]] == ["pcie"]

    checked["findings"] = []
    result, _ = write(**options)
    assert result["verdict"] == "fail" and "Run the stage verify again" in result["findings"][0]["message"]


def test_a_health_check_of_nothing_fails(tmp_path):
    result, _ = write(flow="health", hosts=["a"], fabric=False, dest=tmp_path)
    assert [one["check"] for one in result["findings"]] == ["nothing_checked"]


def test_check_mode_prints_the_plan_and_leaves_the_folder_alone(tmp_path):
    hosts = [f"node{number:03}" for number in range(1, 101)]
    card = {"pci_address": "0000:41:00.0", "devices": ["mlx5_0"], "psid": "MT_228", "running_version": "20.28"}
    outdated, uncovered = (
        {**card, "status": "outdated", "image_version": "20.31"},
        {**card, "psid": "DEL10", "status": "uncovered"},
    )
    records = [record(stage, host) for host in hosts for stage in STAGES]
    records += [record("prepare", host, cards=[outdated], changes=["burn 0000:41:00.0"]) for host in hosts[1:]]
    records += [record("prepare", hosts[0], cards=[uncovered])]
    switch = {
        "kind": "switch",
        "model": "MT_63",
        "current": "27.1",
        "target": "27.2",
        "status": "planned",
        "needs": "reset",
    }
    versions = [{**switch, "name": "leaf01", "cuts": hosts[:20]}, {**switch, "name": "spine01"}]
    records += [
        record("firmware", versions=[*versions, {**switch, "name": "leaf02", "status": "current", "count": 40}])
    ]

    result = call("ib_report", records=records, hosts=hosts, dest=tmp_path / "report", _ansible_check_mode=True)

    assert [" ".join(line.split()) for line in result["summary"][:7]] == [
        "Device Kind Now Target Takes Hosts that lose their link",
        "99 x: node[002-100] Adapter MT_228 20.28 20.31 drain, burn, reboot node[002-100]",
        "leaf01 Switch MT_63 27.1 27.2 drain, link loss (reset) node[001-020]",
        "spine01 Switch MT_63 27.1 27.2 drain, link loss (reset) -",
        "node001 mlx5_0 Adapter DEL10 20.28 no image - -",
        "At their target already: 40",
        "Verdict: warn (hosts: 100, pairs: 0, findings: 2)",
    ]
    assert result["summary"][-1] == f"Plan: {result['plan_file']}"
    assert rows_of(result["plan_file"])[0]["takes"] == result["plan"][0]["takes"] == "drain, burn, reboot"
    assert len(rows_of(result["plan_file"])) == len(result["plan"]) == 102
    assert list(tmp_path.iterdir()) == []
    Path(result["plan_file"]).unlink()
    Path(result["plan_file"]).parent.rmdir()
