"""The report on several fabrics, and its one item for one cause."""

import json

from lab.fabric import Wiring, fat_tree
from lab.synthetic import call, record

CABLE = [{"node": "leaf01", "port": 1}, {"node": "a mlx5_0", "port": 1}]


def finding(check, severity="error", **location):
    return {"check": check, "severity": severity, "message": check, **location}


def scan_of(*findings):
    return {"summary": {"switches": 1, "adapters": 1, "links": 1}, "findings": findings, "checked": ["whole", "rates"]}


def report_on(folder, scans, *records, own=()):
    health = record("health", findings=own) | {
        "scans": [{"fabric": number, "host": "a", "data": data} for number, data in enumerate(scans, 1)]
    }
    options = {"flow": "health", "required_stages": ["host_checks"], "snapshot": folder / "fabric.json"}
    result = call("ib_report", records=[health, *records], dest=folder, **options)
    assert not result.get("failed"), result
    return result, json.loads((folder / "report.json").read_text())


def items(report):
    return [[report["findings"][index]["check"] for index in job["findings"]] for job in report["todo"]]


def test_equal_findings_on_two_fabrics_stay_apart(tmp_path):
    degraded = scan_of(finding("link_degraded", ends=CABLE))
    report_on(tmp_path, [degraded, scan_of()])
    _, moved = report_on(tmp_path, [scan_of(), degraded])
    assert [(one["change"], one["text"]) for one in moved["previous"]["differences"]] == [
        ("new", "Fabric 2: link_degraded"),
        ("gone", "Fabric 1: link_degraded"),
    ]

    _, both = report_on(tmp_path, [degraded, degraded])
    assert items(both) == [["link_degraded"], ["link_degraded"]]
    assert (tmp_path / "report.xml").read_text().count("<failure") == 2


def test_fabrics_with_equal_names_get_a_map_each(tmp_path):
    scans = []
    for folder in (tmp_path, tmp_path / "fabric-2"):
        folder.mkdir(exist_ok=True)
        (folder / "net").write_text(fat_tree(16, radix=8).net_file())
        result = call("ib_fabric", source=folder / "net", snapshot=folder / "fabric.json", fail_on="never")
        scans.append({key: result[key] for key in ("summary", "findings", "finding_count")})

    _, report = report_on(tmp_path, scans)

    first, second = ([node[0] for node in report["nodes"] if node[3:] == mark] for mark in ([], [2]))
    assert first == second != []
    assert all(report["nodes"][link[0]][3:] == report["nodes"][link[2]][3:] for link in report["links"])


def test_a_host_that_is_unreachable_and_gone_from_both_is_one_item(tmp_path):
    lost = record("host_checks", "a") | {"status": "unreachable"}
    other = [{"node": "leaf01", "port": 2}, {"node": "b mlx5_0", "port": 1}]
    missing = finding("node_missing", ends=CABLE)

    _, report = report_on(tmp_path, [scan_of(missing), scan_of(missing, finding("node_missing", ends=other))], lost)

    assert items(report) == [["unreachable", "node_missing", "node_missing"], ["node_missing"]]


def test_the_ports_of_a_fabric_that_is_gone_are_in_its_item(tmp_path):
    gone = finding("fabric_gone", ends=[{"node": "a mlx5_1", "port": 1}])
    down = [finding("port_state", device=device, port=1) for device in ("mlx5_0", "mlx5_1")]

    _, report = report_on(tmp_path, [scan_of()], record("host_checks", "a", findings=down), own=[gone])

    assert items(report) == [["fabric_gone", "port_state"], ["port_state"]]


def test_rails_that_are_crossed_between_two_fabrics_are_one_item_with_their_pings(tmp_path):
    plan = "".join(f"leaf{rail},{number},gpu{number},mlx5_{rail}\n" for rail in (0, 1) for number in (1, 2, 3))
    (tmp_path / "plan.csv").write_text("node,port,peer,peer_port\n" + plan)
    scans = []
    for rail in (0, 1):
        wiring = Wiring()
        wiring.add_switch(f"leaf{rail}")
        for number, device in ((1, rail), (2, 1 - rail), (3, rail)):
            wiring.add_adapter(f"gpu{number}", f"gpu{number} mlx5_{device}")
            wiring.connect((f"leaf{rail}", number), (f"gpu{number}", 1))
        (tmp_path / "net").write_text(wiring.net_file())
        files = {"source": tmp_path / "net", "expected": tmp_path / "plan.csv"}
        scans.append(scan_of(*call("ib_fabric", one_of_several=True, fail_on="never", **files)["findings"]))
    pings = [finding("peer", device=f"mlx5_{rail}", port=1, addresses=[f"10.0.{rail}.3"]) for rail in (0, 1, 2)]

    _, report = report_on(tmp_path, scans, record("host_checks", "gpu2", findings=pings))

    assert items(report) == [["node_replaced", "node_replaced", "peer", "peer"], ["peer"]]
    assert (tmp_path / "report.csv").read_text().count('"node_replaced"') == 2


def test_no_cap_drops_the_only_finding_of_a_check(tmp_path):
    many = [finding("link_degraded", ends=[{"node": f"leaf{number}", "port": 1}]) for number in range(300)]

    result, _ = report_on(tmp_path, [scan_of(*many, finding("cable_hot", "warning"))])

    assert len(result["findings"]) == 200 and result["findings"][-1]["check"] == "cable_hot"
    assert "warning: cable_hot" in result["summary"]


def test_a_leaf_that_is_cut_off_is_one_item(tmp_path):
    cut_off = finding("ports_cut_off", ends=[{"node": "a mlx5_0", "port": 1}])
    waiting = record("host_checks", "a", findings=[finding("port_state", device="mlx5_0", port=1)])

    _, report = report_on(
        tmp_path, [scan_of(finding("node_missing", ends=[{"node": "leaf02"}]))], waiting, own=[cut_off]
    )

    assert items(report) == [["node_missing", "ports_cut_off", "port_state"]]
