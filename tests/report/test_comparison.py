"""What a report says has changed since the previous run."""

import json

import pytest
from reporting import changes, finding

from lab import synthetic
from lab.synthetic import call, record

PCIE = finding("pcie", "mlx5_0 runs at x8.", device="mlx5_0")


def down(port, severity="error"):
    return finding("port_state", f"mlx5_0 port {port} is Down.", severity, device="mlx5_0", port=port)


def badges(browser, cluster):
    browser.open(cluster.page)
    return browser.texts("[data-name=differences] .badge")


def test_a_mended_fault_is_gone(browser, cluster):
    cluster.narrow("leaf01", 1)
    cluster.run(findings={"node07": [PCIE]})
    cluster.mend()

    assert changes(cluster.run()) == [("gone", "link_degraded"), ("gone", "pcie")]
    assert badges(browser, cluster).count("✓Gone") == 2


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"acknowledged": [{"node": "leaf01", "port": 1, "reason": "ticket 7"}]}, "ticket 7"),
        ({"maintenance": ["node01"]}, "maintenance"),
    ],
)
def test_a_fault_that_is_acknowledged_is_not_gone_and_is_not_new_afterwards(browser, cluster, options, reason):
    cluster.narrow("leaf01", 1)
    cluster.run()

    [difference] = cluster.run(**options)["previous"]["differences"]
    assert (difference["change"], difference["check"]) == ("acknowledged", "link_degraded")
    assert reason in difference["reason"]
    assert badges(browser, cluster) == ["AAcknowledged"]

    assert changes(cluster.run()) == [("changed", "link_degraded")]
    assert badges(browser, cluster) == ["✕No longer acknowledged"]


@pytest.mark.parametrize(
    "options", [{"maintenance": ["node07"]}, {"skipped_checks": ["pcie"]}, {"unreachable": ["node07"]}]
)
def test_a_hosts_fault_is_gone_only_when_its_check_has_run_again(browser, cluster, options):
    cluster.run(findings={"node07": [PCIE]})

    assert [one for one in changes(cluster.run(**options)) if one[1] == "pcie"] == [("unchecked", "pcie")]
    shown = badges(browser, cluster)
    assert "\u2013Not checked again" in shown and "✓Gone" not in shown

    assert cluster.run(**options)["previous"]["differences"] == []
    browser.open(cluster.page)
    assert browser.texts("#previous td") == ["node07: mlx5_0 runs at x8."]
    browser.type("#search", "node07")
    assert "node07: mlx5_0 runs at x8." in browser.texts("#found td")

    assert ("gone", "pcie") in changes(cluster.run())


def test_a_fault_that_a_run_did_not_look_for_is_not_new_in_the_next(browser, cluster):
    cluster.run(findings={"node07": [PCIE]})
    cluster.run(skipped_checks=["pcie"])

    assert changes(cluster.run(findings={"node07": [PCIE]})) == [("changed", "pcie")]
    assert badges(browser, cluster) == ["✕Still there"]


def test_swapped_cables_are_not_gone_for_a_run_without_the_plan(cluster):
    cluster.swap("leaf01", 1, 2)
    cluster.run()

    assert changes(cluster.run(plan=False)) == [("unchecked", "link_swapped")]
    cluster.mend()
    assert changes(cluster.run()) == [("gone", "link_swapped")]


def test_a_narrow_link_is_not_gone_when_its_cable_is_pulled(cluster):
    cluster.narrow("leaf01", 5)
    cluster.run()
    cluster.pull("leaf01", 5)

    assert changes(cluster.run()) == [("new", "link_missing"), ("unchecked", "link_degraded")]


def test_a_narrow_link_is_not_gone_when_its_plug_is_swapped(cluster):
    cluster.narrow("leaf01", 1)
    cluster.run()
    cluster.swap("leaf01", 1, 2)
    cluster.narrow("leaf01", 2)

    assert changes(cluster.run()) == [("new", "link_swapped"), ("unchecked", "link_degraded")]


def test_a_narrow_link_is_not_gone_when_it_gets_worse(cluster, tmp_path):
    cluster.narrow("leaf01", 1)
    cluster.run(plan=False)
    path = tmp_path / "fabric.json"
    synthetic.add_readings(path)
    snapshot = json.loads(path.read_text())
    leaf = [node["description"] for node in snapshot["nodes"]].index(cluster.wiring.devices["leaf01"].description)
    for plug in snapshot["cables"]:
        plug |= dict.fromkeys(("effective_ber", "symbol_ber", "judged_ber"), 1e-6 if plug["at"] == [leaf, 1] else 0)
    (tmp_path / "worse.json").write_text(json.dumps(snapshot))
    scan = call("ib_fabric", source=tmp_path / "worse.json", snapshot=path, fail_on="never")

    report = cluster.report_on([record("health", **scan)], [], snapshot=path, flow="health")

    assert changes(report) == [("new", "cable_errors"), ("unchecked", "link_degraded")]


def test_a_fault_is_the_same_when_its_adapter_gets_a_name(cluster):
    cluster.narrow("leaf01", 1)
    cluster.wiring.devices["node01"].description = "MT4123 ConnectX6 Mellanox Technologies"
    cluster.run(plan=False)
    cluster.wiring.devices["node01"].description = "node01 mlx5_0"

    assert changes(cluster.run(plan=False)) == []


def test_a_ports_rate_follows_its_cable(cluster):
    slow = {"node01": [finding("port_rate", "mlx5_0 runs at 50 Gb/s.", "warning", device="mlx5_0", port=1)]}
    cluster.run(findings=slow)
    assert ("unchecked", "port_rate") in changes(cluster.run(findings={"node01": [down(1)]}))
    cluster.narrow("leaf01", 1)
    assert changes(cluster.run(findings=slow)) == [("gone", "port_state"), ("new", "link_degraded")]

    report = cluster.run(findings=slow, acknowledged=[{"node": "leaf01", "port": 1}])

    assert (report["verdict"], changes(report)) == ("pass", [("acknowledged", "link_degraded")])


def test_an_update_is_done_only_when_that_device_is_at_its_target(cluster):
    cluster.hosts = ["node01"]
    card = {"kind": "adapter", "name": "mlx5_0", "current": "20.28.1002", "status": "current"}
    cluster.run(versions=[card | {"target": "20.31.1014", "status": "pending"}])

    assert changes(cluster.run(versions=[card])) == [("unchecked", "firmware_pending")]
    burnt = card | {"current": "20.31.1014", "target": "20.31.1014"}
    assert changes(cluster.run(versions=[burnt])) == [("gone", "firmware_pending")]


def test_a_host_is_unreachable_until_a_run_reaches_it_or_it_leaves_the_inventory(cluster, tmp_path):
    cluster.run(unreachable=["node15", "node16"])
    scan = synthetic.scan_wiring(tmp_path, cluster.wiring)

    report = cluster.report_on([record("scope"), record("health", **scan)], cluster.hosts, flow="health")
    assert changes(report) == [("unchecked", "unreachable")] * 2

    cluster.hosts.remove("node16")
    report = cluster.run()
    assert changes(report) == [("gone", "unreachable")] and "unchecked_findings" not in report["previous"]


def test_a_return_of_other_hosts_acknowledges_nothing(browser, cluster, tmp_path):
    cluster.narrow("leaf01", 1)
    scan = synthetic.scan_wiring(tmp_path, cluster.wiring)

    def return_with(own):
        records = [record("health", **scan), record("own_faults", findings=own)]
        return cluster.report_on(records, [], flow="return_to_service")

    return_with(scan["findings"])
    assert changes(return_with([])) == []
    assert changes(return_with(scan["findings"])) == [("changed", "link_degraded")]
    assert badges(browser, cluster) == ["!Still there"]


def test_the_same_fault_at_another_port_is_another_fault(cluster):
    cluster.narrow("leaf01", 1)
    cluster.run(findings={"node07": [down(1)]})
    cluster.mend()
    cluster.narrow("leaf01", 2)

    differences = cluster.run(findings={"node07": [down(2)]})["previous"]["differences"]

    found = [(one["change"], one["text"].split(" (rack")[0]) for one in differences if one["kind"] == "finding"]
    assert sorted(found) == [
        ("gone", "leaf01 port 1"),
        ("gone", "node07: mlx5_0 port 1 is Down."),
        ("new", "leaf01 port 2"),
        ("new", "node07: mlx5_0 port 2 is Down."),
    ]


def test_a_warning_that_becomes_an_error_differs(browser, cluster):
    cluster.run(findings={"node07": [down(1, "warning")]})

    [difference] = cluster.run(findings={"node07": [down(1)]})["previous"]["differences"]

    assert (difference["change"], difference["from"], difference["to"]) == ("changed", "warning", "error")
    assert badges(browser, cluster) == ["✕Now a fault"]


def test_a_leaf_that_nobody_touched_is_not_listed(cluster):
    """Without a plan, one finding names all leaves that lack the same uplink."""
    cluster.pull("leaf01", 5)
    [first] = cluster.run(plan=False)["findings"]
    cluster.pull("leaf02", 5)

    report = cluster.run(plan=False)

    assert first["check"] == "uplinks_uneven" and "leaf01" in str(report["findings"])
    listed = [one for one in report["previous"]["differences"] if one["kind"] == "finding"]
    assert {one["change"] for one in listed} == {"new"}
    assert "leaf02" in str(listed) and "leaf01" not in str(listed)


def test_a_refused_run_is_not_the_baseline(browser, cluster):
    cluster.narrow("leaf01", 1)
    first = cluster.run()

    for _ in range(2):
        assert "gone" not in [one["change"] for one in cluster.refuse()["previous"]["differences"]]
    assert "✓Gone" not in badges(browser, cluster)
    cluster.narrow("leaf02", 1)
    report = cluster.run()

    assert report["previous"]["run"] == first["run"] and "baseline" not in report
    assert changes(report) == [("new", "link_degraded")]


def test_a_first_run_after_a_refusal_has_nothing_to_compare_with(cluster):
    cluster.refuse()
    assert cluster.run()["previous"] is None
