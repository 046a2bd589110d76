"""Missing routes, loops and uneven load, under the real OpenSM."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import fabric_files
import pytest
from routing import NO_ROUTE, Tables, engine_flags, fabric_of, of_routes, port_to, ring, two_tiers

from lab.fabric import fat_tree

full = pytest.mark.full
QUICK = {"counters": False, "cable_details": "never", "fail_on": "never"}


def scan(fabric, **options):
    return fabric.succeed("ib_fabric", **QUICK, **options)


def checks(result):
    return [finding["check"] for finding in of_routes(result)]


def switches(finding):
    return {end["node"] for end in finding["ends"]}


def spine_hosts():
    return two_tiers(per_spine=2)


def neighbours_only():
    return two_tiers(4, 4, joined=lambda leaf, spine: spine in (leaf, (leaf + 1) % 4))


def known(wiring, engine, loops, missing=0, roots=(), marks=full):
    name = "-".join([wiring.__name__, engine.split()[0], *roots])
    return pytest.param(wiring, engine, roots, loops, missing, id=name, marks=marks)


def ring5():
    return ring(5)


def ring4():
    return ring(4)


def ring3():
    return ring(3)


@pytest.mark.parametrize(
    ("wiring", "engine", "roots", "loops", "missing"),
    [
        known(ring5, "minhop", "found", marks=()),
        *(known(ring5, engine, "found") for engine in ("sssp", "dor", "dnup", "updn", "ftree")),
        known(ring5, "updn", "none", roots=["s1"]),
        known(ring5, "nue -Q", "none"),
        known(ring5, "lash -Q", "none", marks=()),
        known(ring5, "dfsssp -Q", "none", marks=()),
        known(ring5, "minhop -Q", "found"),
        known(ring4, "minhop", "found"),
        known(ring3, "minhop", "none"),
        known(two_tiers, "minhop", "none"),
        known(two_tiers, "ftree", "none"),
        *(known(spine_hosts, engine, "found") for engine in ("minhop", "ftree", "updn")),
        known(spine_hosts, "updn", "none", 8, roots=["spine0", "spine1"], marks=()),
        known(neighbours_only, "minhop", "found"),
        known(neighbours_only, "ftree", "none", 16),
    ],
)
def test_known_cases_in_a_scan_and_in_its_snapshot(start_fabric, tmp_path, wiring, engine, roots, loops, missing):
    fabric = start_fabric(wiring())
    fabric.start_manager(*engine_flags(fabric, engine, roots))

    result = scan(fabric, snapshot=tmp_path / "fabric.json", forwarding_tables=True)

    assert (result["routing"]["credit_loops"], result["routing"]["missing_pairs"]) == (loops, missing)
    assert checks(result) == (["credit_loop"] if loops == "found" else ["route_missing"] if missing else [])
    assert {finding["severity"] for finding in of_routes(result)} <= {"error"}
    stored = fabric_files.call(source=tmp_path / "fabric.json", fail_on="never")
    assert (stored["routing"], of_routes(stored)) == (result["routing"], of_routes(result))


@pytest.fixture
def routed(start_fabric):
    """A fabric that OpenSM has routed and left, and its tables."""

    def start(wiring, engine="minhop", **options):
        fabric = start_fabric(wiring)
        fabric.sweep(*engine_flags(fabric, engine), **options)
        return fabric, Tables(fabric)

    return start


def test_a_credit_loop_is_a_real_cycle_and_hosts_on_spines_are_named_as_its_cause(routed):
    fabric, tables = routed(spine_hosts())

    [finding] = of_routes(scan(fabric))

    cycle = [(end["node"], end["port"]) for end in finding["ends"]]
    assert sorted(re.sub(r"\d", "", switch) for switch, _ in cycle) == ["leaf", "leaf", "spine", "spine"]
    for (switch, port), (after, its_port) in zip(cycle, cycle[1:] + cycle[:1], strict=True):
        assert fabric.wiring.peer((switch, port))[0] == after
        lids = map(tables.lid, tables.lids)
        assert any((tables.ports[switch][lid], tables.ports[after][lid]) == (port, its_port) for lid in lids)
    assert re.search(r"hosts on spine switches \(spine\d-h\d mlx5_0.*Move those to leaf", finding["message"])


def test_the_aggregation_nodes_of_spines_are_no_hosts_on_spines(routed):
    wiring = spine_hosts()
    for name, device in wiring.devices.items():
        if name.startswith("spine") and not device.is_switch:
            device.description = "Mellanox Technologies Aggregation Node"
    result = scan(routed(wiring)[0])
    assert checks(result) == [] and result["routing"]["pairs"] == 8 * 7


def test_without_a_manager_to_tell_the_service_levels_a_cycle_on_several_lanes_is_not_checked(routed):
    result = scan(routed(ring(5), "lash -Q")[0])
    assert checks(result) == [] and result["routing"]["credit_loops"] == "not checked"
    assert any(line.startswith("Credit loops: the routes over s") for line in result["not_checked"])


@full
def test_lanes_that_lead_two_service_levels_into_one_close_the_loop_again(start_fabric):
    fabric = start_fabric(ring(5))
    fabric.start_manager(*engine_flags(fabric, "lash -Q"), qos_sl2vl="1,1,2,3,4,5,6,7,0,0,0,0,0,0,0,0")
    assert checks(scan(fabric)) == ["credit_loop"]


def test_a_snapshot_without_lanes_can_only_warn_of_a_cycle(routed, judge, tmp_path):
    scan(routed(ring(5))[0], snapshot=tmp_path / "fabric.json", forwarding_tables=True)
    stored = json.loads((tmp_path / "fabric.json").read_text())
    del stored["lane_tables"]
    [finding] = of_routes(judge(stored))
    assert (finding["check"], finding["severity"]) == ("credit_loop", "warning") and "ring" in finding["message"]


def test_each_kind_of_dead_end_is_reported_by_its_switch_also_for_a_later_lid_of_an_lmc(routed):
    fabric, tables = routed(two_tiers(), lmc=1)
    circling = tables.lid("leaf3-h1")
    for leaf in ("leaf0", "leaf1", "leaf2"):
        tables.ports[leaf][circling] = port_to(fabric.wiring, leaf, "spine0")
    tables.ports["spine0"][circling] = port_to(fabric.wiring, "spine0", "leaf1")
    tables.ports["leaf0"][tables.lid("leaf2-h1") + 1] = NO_ROUTE
    tables.ports["leaf2"][tables.lid("leaf2-h2")] = 1
    tables.ports["leaf3"][tables.lid("leaf0-h1")] = 30
    tables.load(lmc=1)

    result = scan(fabric)

    found = {(one["check"], *sorted(switches(one))): one["message"] for one in of_routes(result)}
    assert len(found) == len(of_routes(result)) == 4
    assert f"(LID {circling}) go round in a circle, which breaks 6 routes" in found["route_loop", "leaf1", "spine0"]
    assert f"no route to leaf2-h1 mlx5_0 (LID {tables.lid('leaf2-h1') + 1})" in found["route_missing", "leaf0"]
    assert "leave by leaf2 port 1, where another node is, which breaks 7 routes" in found["route_missing", "leaf2"]
    assert "leave by leaf3 port 30, where no link is active" in found["route_missing", "leaf3"]
    assert (result["routing"]["pairs"], result["routing"]["missing_pairs"]) == (8 * 7 * 2, 6 + 2 + 7 + 2)
    assert checks(scan(fabric, routing=False)) == []


def test_a_host_that_no_switch_routes_to_is_one_finding(routed):
    fabric, tables = routed(two_tiers())
    for ports in tables.ports.values():
        ports[tables.lid("leaf2-h1")] = NO_ROUTE
    tables.load()
    [finding] = of_routes(scan(fabric))
    assert switches(finding) == {"leaf0", "leaf1", "leaf2", "leaf3"} and "breaks 7 routes" in finding["message"]


def test_routes_over_a_missing_cable_are_part_of_its_finding_unless_that_is_acknowledged(routed, tmp_path):
    fabric, _ = routed(two_tiers())
    (tmp_path / "plan.csv").write_text(fabric.wiring.cable_list())
    fabric.pull(("leaf1", 3))

    result = scan(fabric, expected=tmp_path / "plan.csv")

    [missing] = [one for one in result["findings"] if one["check"] == "link_missing"]
    assert checks(result) == [] and f"breaks {result['routing']['missing_pairs']} routes" in missing["message"]
    excused = scan(fabric, expected=tmp_path / "plan.csv", acknowledged=[{"node": "leaf1", "port": 3}])
    assert [switches(one) for one in of_routes(excused)] == [{"leaf1", "spine0"}]


def test_the_same_holds_for_a_missing_switch(routed, tmp_path):
    fabric, _ = routed(two_tiers())
    (tmp_path / "plan.csv").write_text(fabric.wiring.cable_list())
    fabric.pull("spine1")
    assert checks(scan(fabric, expected=tmp_path / "plan.csv")) == []
    [finding] = of_routes(scan(fabric, expected=tmp_path / "plan.csv", maintenance=["spine1"]))
    assert len(switches(finding)) == 4 and "breaks 24 routes" in finding["message"]


def test_a_table_that_cannot_be_read_is_not_checked_and_no_fault_also_in_the_snapshot(routed, tmp_path):
    fabric, _ = routed(two_tiers())
    fabric.drop("spine1", 100, attribute=0x19)
    result = scan(fabric, snapshot=tmp_path / "s.json", forwarding_tables=True, retries=0, reply_timeout_ms=200)
    for one in (result, fabric_files.call(source=tmp_path / "s.json", fail_on="never")):
        assert checks(one) == [] and one["routing"]["credit_loops"] == "not checked"
        assert any(line.startswith("24 routes of 56: a switch did not tell") for line in one["not_checked"])


def scan_around(fabric, change):
    """Stops a scan that has found a fault before it looks again, and changes the fabric meanwhile."""
    (fabric.folder / "arguments").write_text(json.dumps(QUICK))
    scanning = fabric.spawn(fabric_files.BINARY, "arguments", host="leaf0-h2", output=subprocess.PIPE)
    while "nanosleep" not in Path(f"/proc/{scanning.pid}/wchan").read_text():
        assert scanning.poll() is None
        time.sleep(0.005)
    scanning.send_signal(signal.SIGSTOP)
    change()
    scanning.send_signal(signal.SIGCONT)
    return json.loads(scanning.communicate()[0])


def test_a_table_that_the_manager_mends_in_mid_scan_is_not_reported(routed):
    fabric, tables = routed(two_tiers())
    sound = tables.ports["leaf1"].copy()
    tables.ports["leaf1"][tables.lid("leaf2-h1")] = NO_ROUTE
    manager = fabric.start_manager(*tables.save())

    def mend():
        tables.ports["leaf1"] = sound
        tables.save()
        manager.process.send_signal(signal.SIGHUP)
        manager.wait_for("SUBNET UP", count=2)

    result = scan_around(fabric, mend)
    assert checks(result) == [] and (result["routing"]["pairs"], result["routing"]["missing_pairs"]) == (56, 0)


def test_a_host_that_goes_down_in_mid_scan_lacks_no_route(routed):
    fabric, tables = routed(two_tiers())
    for ports in tables.ports.values():
        ports[tables.lid("leaf2-h1")] = NO_ROUTE
    fabric.start_manager(*tables.save())

    result = scan_around(fabric, lambda: fabric.pull("leaf2-h1"))

    assert checks(result) == [] and result["routing"]["pairs"] == 7 * 6
    assert any(line.startswith("Routes of 1 adapter port") for line in result["not_checked"])


@full
def test_a_circle_over_cables_between_spines_may_be_a_dragonfly_and_only_warns(routed):
    groups = range(5)
    hosts = {f"leaf{n}": 2 for n in groups} | {f"spine{n}": 0 for n in groups}
    cables = [(f"leaf{n}", f"spine{n}") for n in groups] + [(f"spine{n}", f"spine{(n + 1) % 5}") for n in groups]
    [finding] = of_routes(scan(routed(fabric_of(hosts, cables))[0]))
    assert (finding["check"], finding["severity"]) == ("credit_loop", "warning") and "dfp" in finding["message"]


def test_a_leaf_that_sends_all_by_one_uplink_is_uneven(routed):
    fabric, tables = routed(two_tiers())
    assert checks(scan(fabric)) == []
    for host in tables.lids:
        if not host.startswith("leaf1"):
            tables.ports["leaf1"][tables.lid(host)] = 4
    tables.load()

    result = scan(fabric)

    [finding] = of_routes(result)
    assert (finding["check"], finding["severity"], switches(finding)) == ("route_imbalance", "warning", {"leaf1"})
    assert finding["message"].startswith("leaf1 port 4 carries the routes to 6 of the 6 LIDs that 2 like uplinks share")
    assert any("only the static forwarding tables" in line for line in result["not_checked"])


def test_minhop_crowds_the_spines_of_three_tiers_and_both_cures_work(routed):
    fabric, _ = routed(fat_tree(54, radix=6))
    [finding] = of_routes(scan(fabric))
    assert "3.0 times its part" in finding["message"] and "set OpenSM's scatter_ports to 8" in finding["message"]
    assert all(name.startswith("spine") for name in switches(finding))
    assert "infiniband_opensm_options" in finding["message"]
    fabric.sweep(scatter_ports=8)
    assert checks(scan(fabric)) == []
    fabric.sweep(*engine_flags(fabric, "ftree", [name for name in fabric.wiring.devices if name.startswith("core")]))
    assert checks(scan(fabric)) == []


def test_scatter_ports_makes_flows_meet_in_two_tiers_and_no_finding_shows_it(routed):
    """Why the role does not set it by default."""

    def shared_cables(**options):
        fabric, tables = routed(fat_tree(32, radix=8), **options)
        assert checks(scan(fabric)) == []
        hosts, exits = sorted(tables.lids), []
        for sender, receiver in zip(hosts, hosts[6:] + hosts[:6], strict=True):
            node, _ = fabric.wiring.peer((sender, 1))
            while node != receiver:
                exits.append((node, tables.ports[node][tables.lid(receiver)]))
                node, _ = fabric.wiring.peer(exits[-1])
        return len(exits) - len(set(exits))

    assert shared_cables() == 0 < shared_cables(scatter_ports=8)


@pytest.mark.parametrize(("cores", "gbps"), [pytest.param(4, 1600, marks=full), (1, 400)])
def test_the_bisection_bandwidth_is_that_of_the_cores_that_are_there(routed, cores, gbps):
    leaves, spines = ([f"{kind}{pod}{n}" for pod in "ab" for n in range(count)] for kind, count in (("l", 2), ("s", 4)))
    cables = [(leaf, spine) for leaf in leaves for spine in spines if leaf[1] == spine[1]]
    cables += [(spine, f"core{spine[2]}") for spine in spines if int(spine[2]) < cores] * 2
    hosts = dict.fromkeys(leaves, 4) | dict.fromkeys([*spines, *(f"core{n}" for n in range(cores))], 0)
    assert scan(routed(fabric_of(hosts, cables))[0])["routing"]["bisection_gbps"] == gbps


@full
def test_leaves_that_share_no_spine_are_named_and_the_advised_engine_cures_it(routed):
    fabric, _ = routed(neighbours_only())
    [finding] = of_routes(scan(fabric))
    pairs = re.findall(r"from leaf(\d) to leaf(\d)", finding["message"])
    assert pairs and all(abs(int(one) - int(other)) == 2 for one, other in pairs) and "nue" in finding["message"]
    fabric.sweep("-R", "nue")
    assert checks(scan(fabric)) == []


def without(wiring, *ends):
    fabric_files.unplug(wiring, *ends)
    return wiring


SOUND_TREES = {
    "one switch": (lambda: fabric_of({"s": 6}, []), 600, 1),
    "two tiers": (lambda: fat_tree(120), 12_000, 1),
    "the last leaf nearly empty": (lambda: fat_tree(83), 8_300, 1),
    "two to one": (lambda: two_tiers(6, 4, per_leaf=8), 2_400, 2),
    "few hosts under many uplinks": (lambda: two_tiers(8, 8, per_leaf=2, cables=2), 1_600, 1),
    "a cable short": (lambda: without(two_tiers(2, 2, per_leaf=8, cables=4), ("leaf1", 9)), 1_500, 1.07),
    "a spine without one leaf": (lambda: two_tiers(3, 2, 8, joined=lambda *p: p != (2, 1), cables=4), 2_000, 1.2),
    "three tiers": (lambda: fat_tree(128, radix=8), 12_800, 1),
    "three tiers, part empty": (lambda: fat_tree(300, radix=12), 30_000, 1),
}


@pytest.mark.parametrize("engine", ["minhop", *(pytest.param(one, marks=full) for one in ("ftree", "updn", "sssp"))])
@pytest.mark.parametrize("shape", [one if "two" in one else pytest.param(one, marks=full) for one in SOUND_TREES])
def test_a_sound_tree_passes_and_has_its_bisection_bandwidth(routed, shape, engine):
    wiring, gbps, oversubscription = SOUND_TREES[shape]
    result = scan(routed(wiring(), engine, scatter_ports=8 if "three" in shape else 0)[0])
    assert of_routes(result) == []
    assert (result["routing"]["bisection_gbps"], result["routing"]["oversubscription"]) == (gbps, oversubscription)
