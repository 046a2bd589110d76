"""Our traced routes beside the real ibtracert's."""

import random
import re

import pytest
from ibtracert import ibtracert

from lab.fabric import fat_tree
from lab.traffic import by_round


def trace(fabric, source, destination):
    route = fabric.succeed("ib_fabric", route={"from": source, "to": destination}, fail_on="never")["route"]
    exits = [re.match(r"(\w+) (?:mlx5_0|port (\d+))", hop["link"]).groups() for hop in route["hops"]]
    return route, [(name, int(port or 1)) for name, port in exits]


def test_equals_ibtracert_across_three_levels(start_fabric):
    fabric = start_fabric(fat_tree(96, radix=8))
    fabric.start_manager(lmc=1)
    hosts = [name for name in fabric.wiring.devices if name.startswith("node")]
    seeded = random.Random(3)
    lengths = set()
    for pair in [("node01", "node02"), ("node09", "node01"), *(seeded.sample(hosts, 2) for _ in range(10))]:
        route, exits = trace(fabric, *pair)
        assert route["arrives"] and exits == ibtracert(fabric, *pair), pair
        lengths.add(len(exits))
    assert lengths == {2, 4, 6}


def test_ends_at_a_cable_pulled_since_the_last_sweep(start_fabric):
    fabric = start_fabric(fat_tree(16, hosts_per_leaf=4))
    manager = fabric.start_manager()
    whole = ibtracert(fabric, "node05", "node16")
    manager.kill()
    fabric.pull(whole[2])
    route, exits = trace(fabric, "node05", "node16")
    assert not route["arrives"] and exits == whole[:3]


@pytest.mark.full
def test_planned_pairs_share_no_cable_by_ibtracert_and_a_slow_one_at_the_top_is_named(start_fabric, tmp_path):
    fabric = start_fabric(fat_tree(96, radix=8))
    fabric.start_manager()
    files = {"snapshot": tmp_path / "fabric.json", "journal": tmp_path / "journal.json"}
    fabric.succeed("ib_fabric", snapshot=files["snapshot"], forwarding_tables=True, fail_on="never")
    port = {"number": 1, "link_layer": "infiniband", "state": "active", "rate_gbps": 200}
    hosts = [
        {"name": name, "devices": [{"name": "mlx5_0", "ports": [{**port, "guid": f"0x{device.port_guid():016x}"}]}]}
        for name, device in fabric.wiring.devices.items()
        if name.startswith("node")
    ]
    slow = None

    plan = fabric.succeed("ib_perf_plan", hosts=hosts, **files)
    while not plan["finished"]:
        results = []
        for together in by_round(plan["ends"]).values():
            clients = {name: ends[0] for name, ends in together.items() if ends[0]["role"] == "client"}
            routes = {end["label"]["trial"]: ibtracert(fabric, name, end["peer"]) for name, end in clients.items()}
            exits = [hop for route in routes.values() for hop in route]
            assert len(exits) == len(set(exits))
            slow = slow or next((route[2] for route in routes.values() if len(route) == 6), None)
            results += [
                {**end, "bandwidth_gbps": 90 if slow in routes[end["label"]["trial"]] else 196, "latency_us": 1.1}
                for ends in together.values()
                for end in ends
            ]
        plan = fabric.succeed("ib_perf_plan", journal=files["journal"], results=results)

    [finding] = plan["judgement"]["findings"]
    assert finding["check"] == "slow_cable" and {"node": slow[0], "port": slow[1]} in finding["ends"], finding
