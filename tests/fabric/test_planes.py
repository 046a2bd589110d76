"""XDR fabrics, as the sources describe them: a switch is four chips, and a cable one link of 1x on each."""

import json

import pytest
from fabric_files import call, checks, snapshot_of, unplug

from lab.fabric import Wiring

PLANES = range(1, 5)
CABLES = [
    ("leaf01", 1, "gpu01", "mlx5_0"),
    ("leaf01", 2, "gpu02", "mlx5_0"),
    ("leaf02", 1, "gpu03", "mlx5_0"),
    ("leaf01", 21, "spine01", 1),
    ("leaf02", 21, "spine01", 2),
]


@pytest.fixture
def wiring():
    made = Wiring()
    for host in ("gpu01", "gpu02", "gpu03"):
        made.add_adapter(host, ports=4)
    for box in ("leaf01", "leaf02", "spine01"):
        for plane in PLANES:
            made.add_switch(f"{box}-{plane}", f"MF0;{box}:Q3400_RA/U{plane}", ports=149)
        for plane in PLANES:
            made.connect((f"{box}-{plane}", 146), (f"{box}-{plane % 4 + 1}", 147), "1xHDR")
        router = made.add_adapter(f"{box}-router", f"MF0;{box}:Q3400_RA/U2/RT")
        made.connect((f"{box}-2", 149), (router.name, 1), "1xXDR")
    for box, port, peer, peer_port in CABLES:
        for plane in PLANES:
            far = (peer, plane) if peer_port == "mlx5_0" else (f"{peer}-{plane}", peer_port)
            made.connect((f"{box}-{plane}", port), far, "1xXDR")
    return made


def scanned(wiring, counters=None):
    snapshot = snapshot_of(wiring, counters, abilities="1x 2x 4x HDR NDR XDR")
    for node in snapshot["nodes"]:
        if node["description"].endswith("/RT"):
            node["kind"] = "router"
    return snapshot


@pytest.fixture
def plan(tmp_path):
    rows = [",".join(map(str, [*cable, "4xXDR"])) for cable in CABLES]
    (tmp_path / "plan.csv").write_text("\n".join(["node,port,peer,peer_port,rate", *rows, ""]))
    return tmp_path / "plan.csv"


def test_four_planes_are_one_cable_in_counts_plans_and_exports(judge, wiring, plan, tmp_path):
    files = {option: tmp_path / option for option in ("snapshot", "cable_list", "topology_file")}
    summary = {"switches": 3, "adapters": 3, "hosts": 3, "links": 5, "aggregation_nodes": 0, "rates": {"4xXDR": 5}}

    result = judge(scanned(wiring), **files)

    assert (checks(result), result["summary"]) == ([], summary)
    assert len(files["cable_list"].read_text().splitlines()) == 1 + len(CABLES)
    assert call(source=files["snapshot"])["summary"] == summary
    for expected in (plan, tmp_path / "source.json", *files.values()):
        assert checks(judge(scanned(wiring), expected=expected)) == []


@pytest.mark.parametrize("plane", [1, 3])
@pytest.mark.parametrize(
    ("port", "far"), [(2, "(label sw1p2) <-> gpu02 mlx5_0"), (21, "(label sw11p1) <-> spine01 port 1 (label sw1p1)")]
)
def test_a_lost_plane_is_one_degraded_cable(judge, wiring, plan, tmp_path, plane, port, far):
    before = tmp_path / "before.json"
    judge(scanned(wiring), snapshot=before)
    unplug(wiring, (f"leaf01-{plane}", port))

    for options in ({"expected": plan}, {"since": before}):
        [finding] = judge(scanned(wiring), **options)["findings"]
        assert finding["message"].startswith(f"leaf01 port {port} {far}: only 3 of its 4 planes work")


def test_a_plane_that_is_not_active_is_lost(judge, wiring):
    snapshot = scanned(wiring)
    next(node for node in snapshot["nodes"] if node["description"] == "gpu02 mlx5_0")["ports"][0]["state"] = "init"
    [finding] = judge(snapshot)["findings"]
    assert "only 3 of its 4 planes" in finding["message"]


@pytest.mark.parametrize("chip", ["leaf02-1", "spine01-4"])
def test_a_dead_chip_is_one_finding(judge, wiring, plan, chip):
    unplug(wiring, chip)
    [finding] = judge(scanned(wiring), expected=plan)["findings"]
    assert finding["message"].startswith(f"{chip[:-2]}: only 3 of its 4 chips")


def test_a_scan_that_reaches_one_plane_says_so(judge, wiring, plan):
    unplug(wiring, *(name for name in wiring.devices if name[-2:] in ("-2", "-3", "-4")))
    snapshot = scanned(wiring)
    for node in snapshot["nodes"]:
        node["device_id"] = 0xD2F4 if node["kind"] == "switch" else 0x1023

    result = judge(snapshot, expected=plan)

    assert checks(result) == [] and any(gap.startswith("Lost planes") for gap in result["not_checked"])


def test_the_counters_of_every_plane_count_and_a_restart_once(judge, wiring, tmp_path):
    before = tmp_path / "before.json"
    before.write_text(json.dumps(scanned(wiring)))
    counters = {(f"leaf01-{plane}", 1): {"link_downed": 1} for plane in PLANES}
    assert checks(judge(scanned(wiring, counters), since=before)) == []

    [finding] = judge(scanned(wiring, {("leaf01-3", 21): {"symbol_error": 5000}}), since=before)["findings"]
    assert "symbol_error of leaf01 port 21 grew by 5000" in finding["message"]


def test_planes_on_one_chip_share_a_lid(judge):
    wiring = Wiring()
    wiring.add_adapter("gpu01", ports=4)
    wiring.add_switch("leaf01")
    for plane in PLANES:
        wiring.connect(("gpu01", plane), ("leaf01", plane))
    assert checks(judge(snapshot_of(wiring))) == []


def test_the_planes_of_a_cable_are_one_reading(judge, wiring, tmp_path):
    found = scanned(wiring)
    ports = [(index, port) for index, node in enumerate(found["nodes"]) for port in node["ports"] if "peer" in port]
    found["cables"] = [{"at": [index, port["number"]], "bits": 2 * 10**16} for index, port in ports]
    for end in found["cables"]:
        if end["at"][1] == 146 or (end["at"][1] == 21 and "leaf01:Q3400_RA/U3" in str(found["nodes"][end["at"][0]])):
            end["symbol_errors"] = 10**6

    result = judge(found, snapshot=tmp_path / "folded.json")

    assert checks(result) == ["cable_errors"] and result["findings"][0]["message"].startswith("leaf01 port 21")
    assert [end["bits"] for end in json.loads((tmp_path / "folded.json").read_text())["cables"]] == [8 * 10**16] * 10
