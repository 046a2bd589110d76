"""Whole clusters and their faults, drawn by a seed."""

import random
from dataclasses import dataclass, field

from lab.traffic.simulation import Faults, Place
from lab.traffic.site import Card, Port, Site, Tree

ROUNDS = range(1, 100)


def _new_tree(draw: random.Random, gbps: int) -> Tree:
    forwarding = draw.choice(["static", "static", "sprayed", "hashed"])
    engine = "ftree" if forwarding == "static" else "ar_updn"
    return Tree(gbps, forwarding, draw.choice([engine, engine, None]))


def _join_leaves(tree: Tree, draw: random.Random, prefix: str = "") -> None:
    leaves = list(tree.peers)
    if len(leaves) == 1:
        return
    uplinks = max(2, max(map(len, tree.peers.values())) // draw.choice([1, 1, 2, 4]))
    if prefix or len(leaves) < 6 or draw.random() < 0.5:
        cables = draw.choice([count for count in (1, 2, 4) if uplinks % count == 0 and uplinks > count])
        tree.join_all(leaves, [f"{prefix}spine{number:02}" for number in range(uplinks // cables)], cables)
        return
    tree.fan_out, per_pod = uplinks, draw.choice([2, 3])
    for first in range(0, len(leaves), per_pod):
        middle = [f"agg{first // per_pod:02}-{number:02}" for number in range(uplinks)]
        tree.join_all(leaves[first : first + per_pod], middle)
        for number, switch in enumerate(middle):
            tree.join_all([switch], [f"core{number:02}-{each}" for each in range(per_pod)])


def _draw_cards(draw: random.Random, hosts: list[str], rails: int, gbps: int) -> dict[Port, Card]:
    gts = 32 if gbps == 400 else 16
    shares_pcie = rails > 1 and draw.random() < 0.3

    def some_hosts() -> list[str]:
        return draw.sample(hosts, draw.randint(1, len(hosts) // 2)) if draw.random() < 0.3 else []

    half_rate, older, slower_processor = some_hosts(), some_hosts(), some_hosts()
    return {
        (host, rail): Card(
            gbps // 2 if host in half_rate else gbps,
            gts,
            gts // 2 if host in older else gts,
            pcie_switch=rail // 2 if shares_pcie else None,
            latency_us=0.75 if host in slower_processor else 0.45,
        )
        for host in hosts
        for rail in range(rails)
    }


def _add_storage(site: Site, draw: random.Random, hosts: list[str], device: int) -> None:
    ports = [(host, device) for host in hosts] + [(f"oss{number}", 0) for number in range(draw.randint(0, 4))]
    tree = _new_tree(draw, draw.choice([100, 200]))
    site.cards.update({port: Card(tree.gbps) for port in ports})
    leaves = max(1, len(ports) // 12)
    for leaf in range(leaves):
        tree.attach(f"storage-leaf{leaf:02}", ports[leaf::leaves], draw)
    _join_leaves(tree, draw, "storage-")
    site.trees.append(tree)


def draw_site(seed: int, most_ports: int = 512) -> Site:
    draw = random.Random(seed)
    rails = draw.choice([1, 2, 4, 8])
    is_rail_optimised = rails > 1 and draw.random() < 0.7
    per_leaf = draw.choice([8, 16, 32]) // (1 if is_rail_optimised else min(rails, 4))
    per_leaf = min(per_leaf, most_ports // rails)
    groups = draw.randint(-(-8 // per_leaf), max(-(-8 // per_leaf), min(12, most_ports // (rails * per_leaf))))
    hosts = [f"node{number:04}" for number in range(groups * per_leaf)]
    tree = _new_tree(draw, draw.choice([200, 400]))
    site = Site(_draw_cards(draw, hosts, rails, tree.gbps), [tree])
    for first in range(0, len(hosts), per_leaf):
        ports = [(host, rail) for host in hosts[first : first + per_leaf] for rail in range(rails)]
        for own in [ports[rail::rails] for rail in range(rails)] if is_rail_optimised else [ports]:
            tree.attach(f"leaf{len(tree.peers):02}", own, draw)
    _join_leaves(tree, draw)
    if draw.random() < 0.4:
        _add_storage(site, draw, hosts, rails)
    return site


@dataclass
class Planted:
    faults: Faults = field(default_factory=Faults)
    steady: list[tuple[str, Port | str]] = field(default_factory=list)  # the hosts' faults: a check, and its place
    places: set[Place] = field(default_factory=set)  # all that may be blamed


class _Planter:
    def __init__(self, site: Site, seed: int) -> None:
        self.site, self.draw, self.planted = site, random.Random(f"faults {seed}"), Planted()
        self.faults = self.planted.faults
        self.victims = self.draw.sample(list(site.hosts), len(site.hosts))

    def slow_port(self, port: Port, factor: float) -> None:
        sending, receiving = self.faults.sending, self.faults.receiving
        for side in self.draw.choice([[sending], [receiving], [sending, receiving]]):
            side[port] = factor
        self.planted.places.add(port)

    def slow_cable(self) -> Place | None:
        ends = [both for tree in self.site.trees for both in tree.cables.items()]
        if not ends:
            return None
        end, other = self.draw.choice(ends)
        self.faults.cables[end] = self.draw.uniform(0.2, 0.7)
        self.planted.places |= {end, other}
        return end

    def slow_switch(self) -> None:
        """No test can tell a slow port behind a slow leaf, so its hosts get no faults of their own."""
        tree = self.draw.choice(self.site.trees)
        switch = self.draw.choice(list(tree.peers))
        spared = {port[0] for port, (leaf, _) in tree.places.items() if leaf == switch}
        if len(self.victims) - len(spared) >= 8:
            self.victims = [host for host in self.victims if host not in spared]
            self.faults.switches[switch] = self.draw.uniform(0.2, 0.7)
            self.planted.places.add(switch)

    def steady_host_fault(self) -> None:
        host = self.victims.pop()
        ports = self.site.hosts[host]
        port, factor = self.draw.choice(ports), self.draw.uniform(0.25, 0.88)
        check = self.draw.choice(["slow_port"] * 3 + ["slow_slot", "host_lost"] + ["slow_host"] * (len(ports) > 1))
        if check == "slow_port":
            self.slow_port(port, factor)
        elif check == "slow_slot":
            self.faults.pcie_widths[port] = 2
        elif check == "host_lost":
            self.faults.dying[host] = self.draw.choice([1, 2])
        else:
            for _, device in ports:
                self.faults.slow_port(host, factor, device)
        is_whole = check in ("slow_host", "host_lost")
        self.planted.steady.append((check, host if is_whole else port))
        self.planted.places |= {host, *ports} if is_whole else {port}

    def changing_fault(self, is_late: bool) -> None:
        place = self.slow_cable() if self.draw.random() < 0.3 else None
        if place is None:
            place = self.draw.choice(self.site.hosts[self.victims.pop()])
            self.slow_port(place, self.draw.uniform(0.2, 0.7))
        at_times = {number for number in ROUNDS if self.draw.random() < 0.4}
        self.faults.rounds[place] = ROUNDS[self.draw.randint(1, 4) :] if is_late else at_times


def plant_faults(site: Site, seed: int) -> Planted:
    """Half of the seeds get faults of all kinds. The others get a single one that is late or intermittent."""
    planter = _Planter(site, seed)
    if seed % 2:
        planter.changing_fault(is_late=seed % 4 == 1)
        return planter.planted
    if planter.draw.random() < 0.25:
        planter.slow_switch()
    if planter.draw.random() < 0.5:
        planter.slow_cable()
    for _ in range(min(8, 1 + len(planter.victims) // 8)):
        planter.steady_host_fault()
    planter.changing_fault(is_late=True)
    planter.changing_fault(is_late=False)
    return planter.planted
