"""Our verdicts on routes beside ibdmchk's, on drawn fabrics under the real OpenSM."""

import itertools
import random

import pytest
from routing import NO_ROUTE, Tables, dumps_of, engine_flags, fabric_of, loads_in, of_routes, two_tiers

from lab.fabric import fat_tree
from lab.fabric.ibdmchk import judge_dumps

SEEDS, IN_CI = 240, 12
ENGINES = ["minhop", "updn", "ftree", "dnup", "sssp", "dor", "nue"]


def tree(draw):
    leaves, spines = draw.randint(2, 8), draw.randint(2, 4)
    lacking = {(draw.randrange(1, leaves), draw.randrange(1, spines)) for _ in range(draw.choice([0, 0, 1, 4]))}
    hosts = draw.randint(1, 9), draw.choice([0, 0, 1, 2])
    return two_tiers(leaves, spines, *hosts, joined=lambda *pair: pair not in lacking, cables=draw.randint(1, 2))


def three_tiers(draw):
    return fat_tree(draw.randint(19, 54), radix=6)


def torus(draw):
    rows, columns = draw.randint(1, 4), draw.randint(3, 5)
    places = list(itertools.product(range(rows), range(columns)))
    steps = [(0, 1), (1, 0)] if rows > 1 else [(0, 1)]
    cables = [(f"s{y}{x}", f"s{(y + dy) % rows}{(x + dx) % columns}") for y, x in places for dy, dx in steps]
    return fabric_of({f"s{y}{x}": draw.randint(1, 3) for y, x in places}, cables)


def tangle(draw):
    names = [f"s{number}" for number in range(draw.randint(3, 14))]
    cables = [(name, draw.choice(names[:index])) for index, name in enumerate(names) if index]
    cables += [draw.sample(names, 2) for _ in range(draw.randint(0, len(names)))]
    return fabric_of({name: draw.randint(index < 2, 3) for index, name in enumerate(names)}, cables)


def spoil(draw, wiring, tables):
    """Detours, circles, dead ends and wrong adapters."""
    for _ in range(draw.randint(1, 6)):
        switch, lid = draw.choice(sorted(tables.ports)), draw.choice(sorted(set.union(*tables.lids.values())))
        peers = wiring.devices[switch].peers
        trunks = [port for port, (peer, _) in peers.items() if wiring.devices[peer].is_switch]
        tables.ports[switch][lid] = draw.choice([*[draw.choice(trunks)] * 8, draw.choice(list(peers)), NO_ROUTE])


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[] if n < IN_CI else pytest.mark.full) for n in range(SEEDS)])
def test_reachability_credit_loops_and_loads_equal_those_of_ibdmchk(start_fabric, tmp_path, seed, record_property):
    draw = random.Random(seed)
    wiring = [tree, tangle, torus, three_tiers, tree][seed % 5](draw)
    engine, lmc = ENGINES[seed % len(ENGINES)], draw.choice([0, 0, 0, 1, 2])
    lmc = lmc if engine in ("minhop", "updn", "dnup", "sssp") else 0
    switches = [name for name, device in wiring.devices.items() if device.is_switch]
    roots = draw.sample(switches, draw.randint(0, 2)) if engine == "updn" else ()
    fabric = start_fabric(wiring)
    fabric.sweep(*engine_flags(fabric, engine, roots), lmc=lmc)
    if seed % 3 == 2:
        tables = Tables(fabric)
        spoil(draw, wiring, tables)
        tables.load(lmc=lmc)

    theirs = judge_dumps(dumps_of(fabric), lmc)
    snapshot = tmp_path / "fabric.json"
    result = fabric.succeed("ib_fabric", snapshot=snapshot, counters=False, cable_details="never", fail_on="never")
    ours, checks = result["routing"], {finding["check"] for finding in of_routes(result)}

    record_property("verdict", "missing" if theirs.missing else "loop" if theirs.has_credit_loop else "sound")
    assert (ours["pairs"], ours["missing_pairs"]) == (theirs.pairs, theirs.missing)
    assert bool(checks & {"route_missing", "route_loop"}) == bool(theirs.missing)
    if not theirs.missing:
        assert ours["credit_loops"] == ("found" if theirs.has_credit_loop else "none")
        assert ("credit_loop" in checks) == theirs.has_credit_loop
        assert ours["hops"] == theirs.hops
        assert {port: lids for port, lids in loads_in(snapshot).items() if lids} == {
            port: lids for port, lids in theirs.loads.items() if lids
        }
