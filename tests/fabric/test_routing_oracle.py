"""Our verdicts on routes beside ibdmchk's, on drawn fabrics under the real OpenSM."""

import itertools
import random
from collections import Counter

import pytest
from routing import NO_ROUTE, Tables, dumps_of, engine_flags, fabric_of, loads_in, of_routes, two_tiers

from lab.fabric import fat_tree
from lab.fabric.ibdmchk import judge_dumps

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


def route(draw, start_fabric, seed, engine, lmc=0):
    wiring = [tree, tangle, torus, three_tiers, tree][seed % 5](draw)
    switches = [name for name, device in wiring.devices.items() if device.is_switch]
    roots = draw.sample(switches, draw.randint(0, 2)) if engine == "updn" else ()
    fabric = start_fabric(wiring)
    fabric.sweep(*engine_flags(fabric, engine, roots), lmc=lmc)
    if seed % 3 == 2:
        tables = Tables(fabric)
        spoil(draw, wiring, tables)
        tables.load(lmc=lmc)
    return fabric


def our_verdict(fabric):
    snapshot = fabric.folder / "fabric.json"
    result = fabric.succeed("ib_fabric", snapshot=snapshot, counters=False, cable_details="never", fail_on="never")
    return result["routing"], {finding["check"] for finding in of_routes(result)}, Counter(loads_in(snapshot))


def seeds(count, in_ci):
    return [pytest.param(seed, marks=[] if seed < in_ci else pytest.mark.full) for seed in range(count)]


@pytest.mark.parametrize("seed", seeds(210, in_ci=9))
def test_reachability_credit_loops_and_loads_equal_those_of_ibdmchk(start_fabric, seed, record_property):
    fabric = route(random.Random(seed), start_fabric, seed, ENGINES[seed % len(ENGINES)])

    theirs = judge_dumps(dumps_of(fabric))
    ours, checks, loads = our_verdict(fabric)

    record_property("verdict", "missing" if theirs.missing else "loop" if theirs.has_credit_loop else "sound")
    assert (ours["pairs"], ours["missing_pairs"]) == (theirs.pairs, theirs.missing)
    assert bool(checks & {"route_missing", "route_loop"}) == bool(theirs.missing)
    if not theirs.missing:
        assert ours["credit_loops"] == ("found" if theirs.has_credit_loop else "none")
        assert ("credit_loop" in checks) == theirs.has_credit_loop
        assert (ours["hops"], loads) == (theirs.hops, Counter(theirs.loads))


def with_later_lids(fabric, offset):
    """OpenSM's tables, with each host's later LID in the place of its first."""
    firsts = {min(lids) + offset: min(lids) for lids in Tables(fabric).lids.values()}
    lines = []
    for line in (dumps_of(fabric) / "opensm.fdbs").read_text().splitlines():
        lid = int(line[:6], 16) if line.startswith("0x") else None
        if lid in firsts:
            lines.append(f"0x{firsts[lid]:04X}{line[6:]}")
        elif lid not in firsts.values():
            lines.append(line)
    (dumps_of(fabric) / "later.fdbs").write_text("\n".join([*lines, ""]))
    return "later.fdbs"


@pytest.mark.parametrize("seed", seeds(30, in_ci=1))
def test_with_an_lmc_they_equal_the_sum_of_its_verdicts_on_each_lid(start_fabric, seed):
    lmc = 1 + seed % 2
    fabric = route(random.Random(1000 + seed), start_fabric, seed + 2, ENGINES[seed // 2 % 2], lmc)

    each = [judge_dumps(dumps_of(fabric), with_later_lids(fabric, offset)) for offset in range(2**lmc)]
    ours, checks, loads = our_verdict(fabric)

    assert ours["pairs"] == sum(one.pairs for one in each)
    assert ours["missing_pairs"] == sum(one.missing for one in each)
    # The LIDs together may form a loop that none has alone.
    assert "credit_loop" in checks or not any(one.has_credit_loop for one in each)
    if not ours["missing_pairs"]:
        assert loads == sum((Counter(one.loads) for one in each), Counter())
