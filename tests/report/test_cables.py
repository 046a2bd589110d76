"""The work sheet and the to-do list: one row and one item for a cable, in the words of the plan."""

import csv
import json
from xml.etree import ElementTree

import planning
import pytest

from lab.fabric import Wiring
from lab.synthetic import call, record

HOSTS = [f"gpu{number}" for number in range(1, 6)]
RELEASED_COLUMNS = "item,severity,area,check,node,port,peer,peer_port,part_number,serial_number,host,device,finding"


def end(node, port=1, **words):
    return {"node": node, "port": port, **words}


def finding(check, severity="error", **location):
    return {"check": check, "severity": severity, "message": f"{check}.", **location}


def scan_of(*findings, **more):
    size = {"switches": 1, "adapters": 1, "links": 1}
    return {"summary": size, "findings": findings, "checked": ["whole", "plan", "rates"], **more}


def rails(count=4, pulled=()):
    """Each host's mlx5_R is on leafR, in the port of the host's number. The leaves' ports 21 and 22 are uplinks."""
    wiring = Wiring()
    for name in ("spine1", "spine2"):
        wiring.add_switch(name)
    for rail in range(count):
        leaf = wiring.add_switch(f"leaf{rail}").name
        cables = [((leaf, 20 + spine), (f"spine{spine}", rail + 1)) for spine in (1, 2)]
        for number, host in enumerate(HOSTS, 1):
            if (leaf, number) not in pulled:
                cables.append(((leaf, number), (wiring.add_adapter(f"{host}-{rail}", f"{host} mlx5_{rail}").name, 1)))
        for one, other in cables:
            if one not in pulled:
                wiring.connect(one, other)
    return wiring


def plan_of(wiring):
    def cells(name, port):
        device = wiring.devices[name]
        return f"{name},{port}" if device.is_switch else device.description.replace(" ", ",")

    return "node,port,peer,peer_port\n" + "".join(f"{cells(*a)},{cells(*b)}\n" for a, b in wiring.cables())


class Site:
    def __init__(self, folder):
        self.folder = folder
        self.snapshot = folder / "fabric.json"

    def scan(self, wiring, **options):
        (self.folder / "net").write_text(wiring.net_file())
        result = call("ib_fabric", source=self.folder / "net", snapshot=self.snapshot, fail_on="never", **options)
        assert not result.get("failed"), result
        return result

    def scan_after_pulling(self, known_by, count, *pulled):
        if known_by == "plan":
            (self.folder / "plan.csv").write_text(plan_of(rails(count)))
            return self.scan(rails(count, pulled), expected=self.folder / "plan.csv")
        if known_by == "since":
            self.scan(rails(count))
            self.snapshot.write_text(json.dumps(json.loads(self.snapshot.read_text()) | {"scanned_at": 1_700_000_000}))
            return self.scan(rails(count, pulled), since=self.snapshot)
        return self.scan(rails(count, pulled))

    def report(self, scan, *records, hosts=HOSTS, run="now", **on_hosts):
        """Each further keyword has the findings of that host's checks."""
        checked = [record("host_checks", host, findings=on_hosts.get(host, [])) for host in hosts]
        self.result = call(
            "ib_report",
            flow="health",
            required_stages=["host_checks"],
            records=[record("health", **scan), *checked, *records],
            snapshot=self.snapshot,
            dest=self.folder,
            run=run,
        )
        assert not self.result.get("failed"), self.result
        self.json = json.loads((self.folder / "report.json").read_text())
        self.rows = list(csv.DictReader((self.folder / "report.csv").read_text("utf-8-sig").splitlines()))
        self.items = [[self.json["findings"][at]["check"] for at in job["findings"]] for job in self.json["todo"]]

    def cells(self, *columns):
        return [tuple(row[column] for column in columns) for row in self.rows]

    def differences(self):
        return [(one["kind"], one["change"]) for one in self.json["previous"]["differences"]]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def without_link(device, address="10.0.0.2"):
    """What ib_host_check finds on the host whose cable is pulled."""
    at = {"device": device, "port": 1}
    return [finding("port_state", **at), finding("address", addresses=[address], **at), finding("peer", **at)]


def no_answer(address="10.0.0.2"):
    return [finding("peer", device="mlx5_0", port=1, addresses=[address])]


LEAF_1 = end("leaf1", 1, label="1/1", rack="R4", unit="30", cable_id="007")
LEAF_2 = end("leaf1", 2, label="1/2", rack="R4", unit="30", cable_id="C-2")
GPU_1 = end("gpu1 mlx5_0", rack="3-1", unit="12", cable_id="007")
GPU_2 = end("gpu2 mlx5_0")
MOVED = [{**LEAF_2, "cable_id": "007", "belongs": LEAF_1}, GPU_1]


def test_a_row_tells_where_the_cable_is_and_where_it_belongs(site):
    site.report(scan_of(finding("link_miswired", ends=[*MOVED, LEAF_1, GPU_2]), read_as=["plan.csv: as NetBox's."]))

    moved, surplus = site.rows
    assert ",".join(moved).startswith(RELEASED_COLUMNS + ",")
    assert dict(list(moved.items())[13:]) == {
        "cable_id": "'007",
        "panel_label": "'1/2",
        "rack": "R4",
        "rack_u": "30",
        "peer_panel_label": "",
        "peer_rack": "'3-1",
        "peer_rack_u": "12",
        "recabling": "Move the plug from leaf1 port 2 (label 1/2, rack R4, U30) "
        "to leaf1 port 1 (label 1/1, rack R4, U30).",
        "move_to_node": "leaf1",
        "move_to_port": "1",
        "move_to_panel_label": "'1/1",
        "move_to_rack": "R4",
        "move_to_rack_u": "30",
        "planned_link": "leaf1 port 1 (label 1/1, rack R4, U30) <-> gpu1 mlx5_0 port 1 (rack 3-1, U12)",
        "further_findings": "",
    }
    assert (surplus["recabling"], surplus["cable_id"], surplus["peer"]) == ("Remove this cable.", "", "gpu2 mlx5_0")
    assert site.json["findings"][0]["places"] == [MOVED, [LEAF_1, GPU_2]]
    assert site.json["read_as"] == ["plan.csv: as NetBox's."]


def unmanaged_leaf():
    """Thirty hosts on an NDR switch that only the plan names, and that plan's rows and titles."""
    fabric = planning.Site()
    fabric.switch("leaf", planning.QM9700, planning.UNNAMED)
    rows = []
    for port in range(1, 31):
        fabric.plug(f"gpu{port}", "mlx5_0", "leaf", port)
        rows.append(f"C-{port},ib-leaf-7,{(port + 1) // 2}/{2 - port % 2},R9,30,gpu{port},mlx5_0,R1,{port}")
    return fabric, rows, "Cable ID,Switch,Port,Switch rack,Switch U,Host,HCA,Host rack,Host U"


def test_every_cable_of_a_shifted_leaf_has_its_row_with_the_plans_words(site):
    fabric, rows, titles = unmanaged_leaf()
    fabric.move({("leaf", port): ("leaf", port + 1) for port in range(21, 31)})

    site.report(fabric.compare(site.folder, rows, titles, snapshot=site.snapshot))

    assert site.items == [["link_miswired"]] and "30 rows of cables" in site.json["read_as"][0]
    assert site.cells("cable_id", "node", "port", "move_to_port", "peer_rack_u") == [
        (f"C-{port}", "ib-leaf-7", str(port + 1), str(port), str(port)) for port in range(21, 31)
    ]
    assert site.cells("panel_label", "move_to_panel_label", "move_to_rack")[1] == ("'12/1", "'11/2", "R9")


def test_a_switch_is_the_same_under_its_guid_and_under_the_plans_name(site):
    fabric, rows, titles = unmanaged_leaf()
    fabric.set_rate(("leaf", 3), "1xHDR")
    named = fabric.compare(site.folder, rows, titles)
    bare = call("ib_fabric", source=site.folder / "found.json", snapshot=site.snapshot, fail_on="never")
    assert bare["findings"][0]["ends"] != named["findings"][0]["ends"]
    site.report(bare, run="before")

    site.report(fabric.compare(site.folder, rows, titles, snapshot=site.snapshot))

    assert list(site.json["planned_names"].values()) == ["ib-leaf-7"]
    assert site.items == [["link_degraded"]] and site.differences() == []


def test_a_hosts_finding_joins_the_cable_of_an_adapter_that_calls_itself_otherwise(site):
    fabric = planning.rail_tree(calls_itself=lambda rail: f"HCA-{rail + 1}")
    fabric.set_rate(("gpu02 mlx5_1", 1), "1xHDR")
    scan = fabric.compare(site.folder, fabric.rows(), host_ports=fabric.host_ports(), snapshot=site.snapshot)

    site.report(scan, hosts=["gpu02"], gpu02=[finding("port_state", device="mlx5_1", port=1)])

    assert site.items == [["link_degraded", "port_state"]] and site.cells("host", "device") == [("gpu02", "mlx5_1")]


def test_a_stored_finding_that_tells_no_moves_has_no_cable_removed(site):
    site.report(scan_of(finding("link_swapped", ends=[LEAF_2, GPU_1, LEAF_1, GPU_2])))
    assert site.cells("recabling") == [("",), ("",)]


@pytest.mark.parametrize("text", ["1/2", "1/17/1", "3-1", "007", "1E5", "1.10", "MAR1", "123456789012", "=1+1", "@A1"])
def test_a_spreadsheet_takes_the_plans_words_for_text(site, text):
    site.report(scan_of(finding("link_missing", ends=[end("leaf1", label=text, rack=text, cable_id=text), GPU_2])))
    assert site.cells("panel_label", "rack", "cable_id") == [(f"'{text}",) * 3]


def test_a_cable_that_several_findings_name_has_one_row(site):
    scan = scan_of(
        finding("link_miswired", ends=MOVED),
        finding("link_degraded", "warning", ends=[LEAF_1, GPU_2]),
        finding("cable_hot", "warning", ends=[GPU_1, LEAF_2]),
    )
    slow = record("performance", findings=[finding("slow_cable", ends=[end("gpu2 mlx5_0"), end("leaf1")])])

    site.report(scan, slow)

    assert site.cells("item", "severity", "check", "finding", "further_findings") == [
        ("1", "error", "link_miswired", "link_miswired.", "cable_hot."),
        ("2", "error", "link_degraded", "link_degraded.", "slow_cable."),
    ]
    assert site.cells("panel_label", "peer") == [("'1/2", "gpu1 mlx5_0"), ("'1/1", "gpu2 mlx5_0")]


def test_without_the_snapshot_a_cut_result_does_not_look_whole(site):
    cut = finding("link_miswired", ends=MOVED, end_count=56)
    site.report(scan_of(cut, acknowledged=[{**finding("cable_hot"), "reason": "known"}], acknowledged_count=3))

    notice = (
        "This list is not whole. The fabric has 54 more cable ends in the findings that are listed: see fabric.json."
    )
    assert site.rows[-1]["finding"] == notice and f"warning: {notice}" in site.result["summary"]
    assert "Acknowledged findings: 3" in site.result["summary"] and site.json["acknowledged"][-1].startswith("2 more")


def test_findings_of_other_stages_get_the_words_from_the_snapshot(site):
    scan = site.scan(rails())
    snapshot = json.loads(site.snapshot.read_text())
    [leaf] = [node for node in snapshot["nodes"] if "leaf1" in node["description"]]
    leaf.update(rack="R4", unit="30")
    for port in leaf["ports"]:
        port.update(label=f"{port['number']}/1", cable_id=f"C-{port['number']}")
    site.snapshot.write_text(json.dumps(snapshot))
    slow = record("performance", findings=[finding("slow_cable", ends=[end("leaf1", 21), end("spine1", 2)])])

    site.report(scan, slow, gpu2=[finding("port_state", device="mlx5_1", port=1)])

    assert site.cells("check", "panel_label", "rack", "rack_u", "cable_id") == [
        ("port_state", "'2/1", "R4", "30", "C-2"),
        ("slow_cable", "'21/1", "R4", "30", "C-21"),
    ]
    assert [job["lines"][1] for job in site.json["todo"]] == [
        "Its cable: leaf1 port 2 (label 2/1, rack R4, U30) <-> gpu2 mlx5_1 port 1, cable C-2.",
        "Its cable: leaf1 port 21 (label 21/1, rack R4, U30) <-> spine1 port 2, cable C-21.",
    ]


@pytest.mark.parametrize(
    ("known_by", "checks"),
    [
        ("plan", ["link_missing", "peer", "port_state", "address", "peer"]),
        ("since", ["link_missing", "peer", "port_state", "address", "peer"]),
        ("nothing", ["port_state", "peer", "address", "peer", "cards_missing"]),
    ],
)
def test_the_pulled_cable_of_one_rail_is_one_item_and_one_row(site, known_by, checks):
    site.report(site.scan_after_pulling(known_by, 4, ("leaf1", 2)), gpu1=no_answer(), gpu2=without_link("mlx5_1"))

    assert site.items == [checks]
    assert site.cells("check", "host", "device") == [(checks[0], "gpu2", "mlx5_1")]
    assert "gpu1: peer." in site.rows[0]["further_findings"]


@pytest.mark.parametrize(
    ("known_by", "cause"), [("plan", "node_missing"), ("since", "node_missing"), ("", "port_state")]
)
def test_a_hosts_only_cable_is_one_item_and_one_row(site, known_by, cause):
    measured = record("performance", findings=[finding("no_active_port", host="gpu2")])

    site.report(
        site.scan_after_pulling(known_by, 1, ("leaf0", 2)), measured, gpu1=no_answer(), gpu2=without_link("mlx5_0")
    )

    assert [item[0] for item in site.items] == [cause] and site.cells("check", "host") == [(cause, "gpu2")]


@pytest.mark.parametrize(
    ("known_by", "cause"), [("plan", "link_missing"), ("since", "link_missing"), ("", "uplinks_uneven")]
)
def test_a_pulled_trunk_is_one_item_and_one_row(site, known_by, cause):
    site.report(site.scan_after_pulling(known_by, 4, ("leaf1", 21)))
    assert [item[0] for item in site.items] == [cause] and site.cells("node", "port") == [("leaf1", "21")]


def test_the_errors_that_pulling_leaves_on_both_ports_are_in_the_cables_item(site):
    ends = [end("leaf1", 21), end("spine1", 2)]
    errors = [finding("counter_growth", ends=[one]) for one in (*ends, end("leaf1", 22))]

    site.report(scan_of(finding("link_missing", ends=ends), *errors))

    assert site.items == [["link_missing", "counter_growth", "counter_growth"], ["counter_growth"]]
    assert site.cells("port") == [("21",), ("22",)]


def test_of_two_hosts_one_without_a_link_leaves_nothing_to_measure(site):
    measured = record("performance", findings=[finding("not_measured")])
    for hosts, items in ((HOSTS[:2], 1), (HOSTS[:3], 2)):
        site.report(scan_of(), measured, hosts=hosts, gpu2=without_link("mlx5_0"))
        assert len(site.items) == items


def test_a_pulled_cable_hides_no_other_fault_of_its_host_or_the_neighbour(site):
    own = [finding("port_state", device="mlx5_2", port=1), finding("pcie", device="mlx5_1"), finding("address")]

    site.report(
        site.scan_after_pulling("plan", 4, ("leaf1", 2)), gpu1=no_answer("10.0.1.2"), gpu2=without_link("mlx5_1") + own
    )

    assert [item[0] for item in site.items] == ["link_missing", "peer", "port_state", "pcie", "address"]


def test_a_card_that_is_gone_does_not_hide_behind_a_pulled_cable_or_a_spare_port(site):
    site.report(site.scan_after_pulling("", 8, ("leaf1", 2), ("leaf2", 2)), gpu2=without_link("mlx5_1"))
    assert site.items[1:] == [["cards_missing"]]

    spares = {host: [finding("port_state", "warning", device="mlx5_9", port=1)] for host in HOSTS}
    site.report(site.scan_after_pulling("", 4, ("leaf1", 2)), **spares)
    assert ["cards_missing"] in site.items


@pytest.mark.parametrize(
    ("planned", "down", "items"),
    [("HCA-2", ["mlx5_1"], 1), ("", ["mlx5_1"], 1), ("HCA-2", ["mlx5_1", "mlx5_2"], 3), ("mlx5_3", ["mlx5_1"], 2)],
)
def test_an_adapter_that_the_plan_calls_otherwise_is_matched_only_if_no_other_is_down(site, planned, down, items):
    missing = finding(
        "link_missing", host="gpu2", ends=[LEAF_2, end(f"gpu2 {planned}".strip())], device=planned, port=1
    )
    site.report(scan_of(missing), gpu2=[finding("port_state", device=device, port=1) for device in down])
    assert len(site.items) == len(site.rows) == items


def test_a_finding_is_the_same_with_a_host_and_with_the_plans_words(site):
    def case_names():
        return [case.get("name") for case in ElementTree.parse(site.folder / "report.xml").iter("testcase")]

    bare = [end("leaf1", 2), end("gpu1 mlx5_0")]
    old = scan_of(finding("link_miswired", ends=[*bare, end("leaf1", 1)]), finding("link_degraded", ends=bare))
    site.report(old, run="before", gpu2=[finding("address"), finding("peer")])
    names = case_names()
    at = {"host": "gpu1", "device": "mlx5_0", "port": 1}

    new = scan_of(finding("link_miswired", ends=MOVED, **at), finding("link_degraded", ends=[LEAF_2, GPU_1], **at))
    site.report(new, gpu2=without_link("mlx5_0")[1:])

    assert site.differences() == [] and case_names() == names


def test_wrong_cables_are_new_for_a_further_port_and_gone_with_the_last(site):
    other = [end("leaf1", 3, belongs=LEAF_2), GPU_2]
    site.report(scan_of(finding("link_miswired", ends=MOVED)), run="1")
    for run, cables, changes in (("2", MOVED + other, ["new"]), ("3", other, []), ("4", [], ["gone"])):
        site.report(scan_of(*[finding("link_miswired", ends=cables)] * bool(cables)), run=run)
        assert [change for _, change in site.differences()] == changes


def test_the_scan_checks_a_cable_again_although_its_host_is_lost(site):
    site.report(scan_of(finding("link_degraded", host="gpu1", ends=[LEAF_1, GPU_1])), run="before")
    site.report(scan_of(), record("host_checks", "gpu1", "unreachable"))
    assert site.differences() == [("finding", "new"), ("finding", "gone")]


def test_a_finding_about_its_cable_does_not_excuse_a_host_from_the_measurements(site):
    ports = [{"host": host, "device": "mlx5_0", "port": 1, "status": "good"} for host in HOSTS[1:]]
    measured = record("performance", ports=ports, pairs=[{"server": {"host": "gpu2"}, "client": {"host": "gpu3"}}])
    site.report(scan_of(finding("link_degraded", host="gpu1", ends=[LEAF_1, GPU_1])), measured)
    assert site.items == [["link_degraded"], ["not_measured"]]


def test_clusterkits_cut_findings_do_not_look_whole(site):
    site.report(scan_of(), record("clusterkit", findings=[finding("clusterkit_latency")], finding_count=300))
    assert "ClusterKit has 299 more findings" in site.rows[-1]["finding"]
