"""The soak's flows, and what ib_perf_plan makes of their results."""

import json
from collections import Counter
from itertools import permutations

import fabric_files
import pytest
from ibtracert import ibtracert
from running import CHECKOUT

from lab.fabric import fat_tree
from lab.traffic import Faults, Simulation, fat_tree_site
from lab.traffic.drawing import draw_site


def soak(simulation, minutes=1, change=lambda snapshot: None, with_tables=True):
    """The judgement. `change` edits each fabric's snapshot into the one after the soak."""
    fabrics, later = simulation.fabrics(with_tables), {}
    for path in (simulation.folder / f"fabric-{number}.json" for number in range(len(fabrics))):
        snapshot = json.loads(path.read_text())
        for port in (port for node in snapshot["nodes"] for port in node["ports"]):
            port["counters"] = {}
        path.write_text(json.dumps(snapshot))
        change(snapshot)
        path.with_suffix(".after").write_text(json.dumps(snapshot))
        later[str(path)] = str(path.with_suffix(".after"))
    plan = simulation.call(hosts=simulation.host_ports(), fabrics=fabrics, soak_minutes=minutes)
    while not plan["finished"]:
        plan = simulation.call(results=simulation.follow(plan["ends"]), soak_minutes=minutes)
    return simulation.call(later_snapshots=later, soak_minutes=minutes)["judgement"]


def tree(tmp_path, *shape, engine="ftree", faults=None, **fields):
    site = fat_tree_site(*shape, **fields)
    site.trees[0].engine = engine
    return Simulation(tmp_path, site, faults or Faults(), noise=0)


def counts(judgement):
    return tuple(judgement["soak"][f"{kind}cables"] for kind in ("loaded_", "routed_", ""))


def checks(judgement):
    return [(finding["check"], finding.get("host")) for finding in judgement["findings"]]


def loaded_by(sets, route, used, back):
    """The directions of the cables that one set loads in all the directions that are `used`."""
    loaded = set()
    for flows in sets:
        exits = {hop for flow in flows for hop in route(*flow)}
        loaded |= {hop for hop in exits if back(hop) in exits or back(hop) not in used}
    return loaded


@pytest.mark.parametrize(
    ("wiring", "engine", "left_out", "most_sets"),
    [
        (lambda: fat_tree(12, hosts_per_leaf=4), "minhop", [], 1),
        pytest.param(
            lambda: fat_tree(24, radix=8), "minhop", ["node02", "node03", "node04"], 4, marks=pytest.mark.full
        ),
        pytest.param(lambda: fat_tree(16, radix=4), "ftree", [], 2, marks=pytest.mark.full),
        pytest.param(lambda: fat_tree(16, radix=4), "updn", [], 2, marks=pytest.mark.full),
    ],
)
def test_by_ibtracert_each_cable_of_a_route_is_loaded_both_ways_at_once(
    start_fabric, tmp_path, wiring, engine, left_out, most_sets
):
    fabric = start_fabric(wiring())
    fabric.start_manager(routing_engine=engine)
    before, after = tmp_path / "before.json", tmp_path / "after.json"
    for snapshot in (before, after):
        fabric.succeed("ib_fabric", snapshot=snapshot, forwarding_tables=True, fail_on="never")
    names = [name for name in fabric.wiring.devices if name.startswith("node") and name not in left_out]
    port = {"number": 1, "link_layer": "infiniband", "state": "active", "rate_gbps": 200}
    guids = {name: f"0x{fabric.wiring.devices[name].port_guid():016x}" for name in names}
    hosts = [{"name": name, "devices": [{"name": "mlx5_0", "ports": [port | {"guid": guids[name]}]}]} for name in names]
    common, sets, seconds = {"journal": tmp_path / "soak.json", "soak_minutes": 4}, [], 0

    plan = fabric.succeed("ib_perf_plan", hosts=hosts, snapshot=before, **common)
    while not plan["finished"]:
        ends = [(name, end) for name, own in plan["ends"].items() for end in own]
        sets.append([(name, end["peer"]) for name, end in ends if end["role"] == "client"])
        seconds += plan["duration"]
        plan = fabric.succeed("ib_perf_plan", results=[end | {"bandwidth_gbps": 100} for _, end in ends], **common)
    judgement = fabric.succeed("ib_perf_plan", later_snapshots={str(before): after}, **common)["judgement"]

    routes = {pair: ibtracert(fabric, *pair) for pair in permutations(names, 2)}
    used = {hop for route in routes.values() for hop in route}
    assert loaded_by(sets, lambda *pair: routes[pair], used, fabric.wiring.peer) == used
    cables = len({frozenset([hop, fabric.wiring.peer(hop)]) for hop in used})
    assert counts(judgement) == (cables, cables, len(fabric.wiring.cables()))
    assert len(sets) <= most_sets and seconds == 240 and judgement["findings"] == []
    least = min(Counter(hop for flows in sets for flow in flows for hop in routes[flow]).values())
    assert judgement["soak"]["bit_error_rate"] == pytest.approx(3 / (least * 100e9 * 240 / len(sets)), abs=0)


@pytest.mark.parametrize("seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.full) for seed in range(6, 60))])
def test_drawn_clusters_with_rails_tiers_and_two_fabrics_are_covered(tmp_path, seed):
    site = draw_site(seed, most_ports=128)
    for one in site.trees:
        one.forwarding, one.engine = "static", "ftree"
    simulation = Simulation(tmp_path, site)

    judgement = soak(simulation)

    cables = 0
    for one in site.trees:
        used = {hop for a, b in permutations(one.places, 2) if a[0] != b[0] for hop in one.route(a, b)}
        sets = [[flow for flow in flows if flow[0] in one.places] for flows in simulation.rounds]
        assert loaded_by(sets, one.route, used, one.cables.get) == used
        cables += len(one.places) + len({frozenset([hop, one.cables[hop]]) for hop in used})
    assert counts(judgement)[:2] == (cables, cables) and judgement["verdict"] == "pass"


def test_a_tree_without_blocking_takes_one_set_and_the_rate_follows_from_its_bits(tmp_path):
    simulation = tree(tmp_path, 6, 8, 8)
    judgement = soak(simulation, minutes=20)
    assert len(simulation.rounds) == 4 and len({frozenset(flows) for flows in simulation.rounds}) == 1
    assert counts(judgement) == (96, 96, 96) and judgement["soak"]["minutes"] == 20 and judgement["skipped"] == []
    assert judgement["soak"]["bit_error_rate"] == pytest.approx(3 / (196e9 * 1200), abs=0)


def test_a_stored_journal_is_judged(tmp_path):
    simulation = tree(tmp_path, 2, 2, 2)
    soak(simulation)
    stored = (CHECKOUT / "tests" / "formats" / "1" / "0.2.0" / "soak-journal.json").read_text()
    (tmp_path / "journal.json").write_text(stored.replace("/tmp/soak", str(tmp_path)))

    later = {str(tmp_path / "fabric-0.json"): str(tmp_path / "fabric-0.after")}
    judgement = simulation.call(later_snapshots=later, soak_minutes=20)["judgement"]

    assert counts(judgement) == (8, 8, 8) and judgement["soak"]["minutes"] == 20


def test_flows_that_no_uplink_needs_stay_within_their_leaf(tmp_path):
    judgement = soak(tree(tmp_path, 4, 8, 2))
    assert counts(judgement) == (40, 40, 40) and judgement["soak"]["least_bits"] == pytest.approx(196e9 * 60)


def test_the_least_loaded_cable_sets_the_rate(tmp_path):
    judgement = soak(tree(tmp_path, 1, 2, 0, faults=Faults(sending={("node0001", 0): 0.25})))
    assert judgement["soak"]["least_bits"] == pytest.approx(49e9 * 60)


def test_the_partners_of_a_host_that_dies_get_others(tmp_path):
    simulation = tree(tmp_path, 4, 4, 4, faults=Faults(dying={"node0005": 1}))
    judgement = soak(simulation, minutes=20)
    assert all("node0005" not in hosts for hosts in simulation.timetables[1:])
    assert checks(judgement) == [("host_lost", "node0005")] and counts(judgement) == (30, 32, 32)
    assert any("2 cables" in line and "node0005" in line for line in judgement["skipped"])


def test_a_port_whose_flows_fail_is_named_once_and_its_cable_is_not_loaded(tmp_path):
    simulation = tree(tmp_path, 1, 8, 0, faults=Faults(hanging={"node0002"}))
    judgement = soak(simulation, minutes=30)
    assert checks(judgement) == [("test_failed", "node0002")] and counts(judgement) == (7, 8, 8)
    assert "node0002" not in simulation.timetables[-1]


def test_flows_that_a_flap_has_broken_are_no_further_finding(tmp_path):
    def flap(snapshot):
        ends = [{"node": "leaf00", "port": 3}, {"node": "node0002 mlx5_0", "port": 1}]
        snapshot["findings"] = [{"check": "link_flapping", "severity": "error", "message": "", "ends": ends}]

    judgement = soak(tree(tmp_path, 1, 8, 0, faults=Faults(hanging={"node0002"})), change=flap)
    assert checks(judgement) == [] and counts(judgement) == (6, 8, 8)


def test_a_soak_that_moves_no_data_fails_and_rules_out_nothing(tmp_path):
    judgement = soak(tree(tmp_path, 2, 2, 2, faults=Faults(everywhere=0)))
    assert judgement["verdict"] == "fail" and counts(judgement)[0] == 0 and judgement["soak"]["bit_error_rate"] is None


@pytest.mark.parametrize(
    ("engine", "with_tables", "why"), [("ar_updn", True, "adaptive"), ("ftree", False, "no forwarding tables")]
)
def test_cables_between_switches_do_not_count_where_no_table_tells(tmp_path, engine, with_tables, why):
    simulation = tree(tmp_path, 4, 4, 4, engine=engine)
    judgement = soak(simulation, with_tables=with_tables)
    assert counts(judgement) == (16, 16, 32) and judgement["soak"]["unknown_cables"] == 16
    assert why in judgement["skipped"][0]
    assert all(simulation.site.trees[0].route(*flow) for flow in simulation.rounds[0])


def test_a_route_that_has_changed_proves_nothing_between_switches(tmp_path):
    def reroute(snapshot):
        table = snapshot["forwarding_tables"][0]
        table["ports"] = bytes({3: 4, 4: 3}.get(port, port) for port in bytes.fromhex(table["ports"])).hex()

    judgement = soak(tree(tmp_path, 2, 2, 2), change=reroute)
    assert counts(judgement) == (4, 8, 8) and any("routes changed" in line for line in judgement["skipped"])


def test_no_rate_is_ruled_out_without_counters(tmp_path):
    def unread(snapshot):
        for port in snapshot["nodes"][0]["ports"]:
            del port["counters"]

    judgement = soak(tree(tmp_path, 1, 4, 0), change=unread)
    assert counts(judgement) == (4, 4, 4) and judgement["soak"]["bit_error_rate"] is None
    assert "4 loaded cables (the counters were not read" in judgement["skipped"][0]


@pytest.mark.parametrize(("minutes", "cause"), [(-1, "soak_minutes is -1"), (5000, "4320"), (1, "Give snapshot")])
def test_bad_input_is_refused_before_a_journal_is_written(tmp_path, minutes, cause):
    simulation = tree(tmp_path, 1, 2, 0)
    with pytest.raises(RuntimeError, match=cause):
        simulation.call(hosts=simulation.host_ports(), soak_minutes=minutes)
    assert not (tmp_path / "journal.json").exists()


def test_with_steady_links_one_down_of_a_hosts_link_is_a_flap(judge, tmp_path):
    wiring = fat_tree(4, hosts_per_leaf=2)
    (tmp_path / "before.json").write_text(json.dumps(fabric_files.snapshot_of(wiring)))
    after = fabric_files.snapshot_of(wiring, {("leaf01", 1): {"link_downed": 1, "symbol_error": 500}})
    once = fabric_files.snapshot_of(wiring, {("leaf01", 1): {"link_downed": 1}})
    options = {"since": tmp_path / "before.json", "counter_limits": [{"counter": "link_downed", "growth": 5}]}

    assert fabric_files.checks(judge(once, since=options["since"])) == []
    for found in (once, after):
        assert fabric_files.checks(judge(found, steady_links=True, **options)) == ["link_flapping"]
