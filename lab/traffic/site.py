"""The hardware: hosts' cards, and fat trees with their routes."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

Json = dict[str, Any]
Port = tuple[str, int]  # a host, and the number of its device
End = tuple[str, int]  # a switch, and a port of it

SPEEDS = {100: "EDR", 200: "HDR", 400: "NDR"}


def pcie_gbps(gts: int, width: int) -> float:
    return 0.825 * gts * width


@dataclass
class Card:
    gbps: int = 200
    gts: int = 16  # what it can do
    slot_gts: int = 16
    slot: int | None = None  # cards with the same number are functions of one
    pcie_switch: int | None = None  # cards with the same number share its link to the processor
    latency_us: float = 0.45


class Tree:
    """One fabric. `forwarding` is `static`, `sprayed` or `hashed`; `engine` is what its manager is known to run."""

    def __init__(self, gbps: int = 200, forwarding: str = "static", engine: str | None = None) -> None:
        self.gbps, self.forwarding, self.engine = gbps, forwarding, engine
        self.peers: dict[str, list[End | None]] = {}  # by port, from 1; None is a host
        self.places: dict[Port, End] = {}
        self.ranks: dict[Port, int] = {}
        self.fan_out = 1

    def _take_port(self, switch: str) -> End:
        self.peers.setdefault(switch, []).append(None)
        return switch, len(self.peers[switch])

    def connect(self, one: str, other: str) -> None:
        first, second = self._take_port(one), self._take_port(other)
        self.peers[one][-1], self.peers[other][-1] = second, first

    def attach(self, leaf: str, ports: list[Port], draw: random.Random) -> None:
        self.places.update({port: self._take_port(leaf) for port in ports})
        self.ranks.update({port: rank for rank, port in enumerate(draw.sample(ports, len(ports)), len(self.ranks))})

    def join_all(self, lower: list[str], upper: list[str], cables: int = 1) -> None:
        for one in lower:
            for other in upper:
                for _ in range(cables):
                    self.connect(one, other)

    @cached_property
    def cables(self) -> dict[End, End]:
        """In both directions."""
        return {(name, number): peer for name, own in self.peers.items() for number, peer in enumerate(own, 1) if peer}

    @cached_property
    def leaves(self) -> list[str]:
        return list(dict.fromkeys(leaf for leaf, _ in self.places.values()))

    @cached_property
    def ways(self) -> dict[str, dict[str, list[int]]]:
        """For each leaf and switch, the switch's ports that lead to the leaf by a shortest way."""
        ways = {}
        for leaf in self.leaves:
            hops, queue = {leaf: 0}, [leaf]
            for name in queue:
                for peer in self.peers[name]:
                    if peer and peer[0] not in hops:
                        hops[peer[0]] = hops[name] + 1
                        queue.append(peer[0])
            ways[leaf] = {
                name: [number for number, peer in enumerate(self.peers[name], 1) if peer and hops[peer[0]] < hops[name]]
                for name in hops
            }
        return ways

    def table_entry(self, switch: str, to: Port) -> int:
        """Routes go by destination, and are spread evenly on each tier."""
        leaf, number = self.places[to]
        if switch == leaf:
            return number
        exits = self.ways[leaf][switch]
        return exits[self.ranks[to] // (self.fan_out if switch.startswith("agg") else 1) % len(exits)]

    def route(self, sender: Port, receiver: Port, choose: Callable[[list[int]], int] | None = None) -> list[End]:
        """The cables between switches, by the tables or as `choose` says."""
        switch, last = self.places[sender][0], self.places[receiver][0]
        exits = []
        while switch != last:
            exits.append((switch, choose(self.ways[last][switch]) if choose else self.table_entry(switch, receiver)))
            switch = self.cables[exits[-1]][0]
        return exits

    def stages(self, sender: Port, receiver: Port) -> list[frozenset[End]]:
        """For each hop, the cables of all shortest ways."""
        switches, last = {self.places[sender][0]}, self.places[receiver][0]
        stages = []
        while switches != {last}:
            stages.append(frozenset((name, number) for name in switches for number in self.ways[last][name]))
            switches = {self.cables[end][0] for end in stages[-1]}
        return stages

    def snapshot(self, site: "Site", with_tables: bool) -> Json:
        index = {name: number for number, name in enumerate(self.peers)}
        ports: dict[End, Json] = {
            end: {"lanes": 4, "speed": SPEEDS[self.gbps], "peer": [index[peer[0]], peer[1]]}
            for end, peer in self.cables.items()
        }
        adapters = []
        for lid, (port, place) in enumerate(self.places.items(), 1):
            link = {"lanes": 4, "speed": SPEEDS[site.cards[port].gbps]}
            ports[place] = {**link, "peer": [len(index) + lid - 1, 1]}
            own = {**link, "number": 1, "guid": site.guids[port], "lid": lid, "peer": [index[place[0]], place[1]]}
            adapters.append({"kind": "adapter", "description": f"{port[0]} mlx5_{port[1]}", "ports": [own]})
        switches = [
            {
                "kind": "switch",
                "description": name,
                "ports": [{"number": n, **ports[name, n]} for n in range(1, len(own) + 1)],
            }
            for name, own in self.peers.items()
        ]
        tables = [
            {"node": index[name], "ports": bytes([255, *(self.table_entry(name, to) for to in self.places)]).hex()}
            for name in (self.peers if with_tables else [])
        ]
        return {
            "format": "ibkit.infiniband.fabric",
            "version": 1,
            "forwarding_tables": tables,
            "nodes": switches + adapters,
        }


@dataclass
class Site:
    cards: dict[Port, Card] = field(default_factory=dict)
    trees: list[Tree] = field(default_factory=list)

    @cached_property
    def hosts(self) -> dict[str, list[Port]]:
        hosts: dict[str, list[Port]] = {}
        for port in sorted(self.cards):
            hosts.setdefault(port[0], []).append(port)
        return hosts

    @cached_property
    def guids(self) -> dict[Port, str]:
        return {port: f"0x{number:016x}" for number, port in enumerate(self.cards, 1)}

    def tree_of(self, port: Port) -> Tree:
        return next(tree for tree in self.trees if port in tree.places)

    def device(self, port: Port, width: int, is_up: bool) -> Json:
        """As ib_facts tells it."""
        card, number = self.cards[port], port[1]
        link = {"speed_gts": min(card.gts, card.slot_gts), "width": width}
        slot = number if card.slot is None else card.slot
        most = {"max_speed_gts": card.slot_gts, "max_width": 16}
        bridges = [{"address": f"0000:2{slot:x}:00.0", **link, **most}]
        if card.pcie_switch is not None:
            uplink = {"speed_gts": card.slot_gts, "width": 16, **most}
            bridges += [{"address": f"0000:{bus}{card.pcie_switch}:00.0", **uplink} for bus in (1, 0)]
        state = {"link_layer": "infiniband", "state": "active" if is_up else "down", "guid": self.guids[port]}
        return {
            "name": f"mlx5_{number}",
            "pci_address": f"0000:4{slot:x}:00.{0 if card.slot is None else number}",
            "pcie": link,
            "pcie_max": {"speed_gts": card.gts, "width": 16},
            "pcie_bridges": bridges,
            "ports": [{"number": 1, **state, "rate_gbps": card.gbps, "lanes": 4, "speed": SPEEDS[card.gbps]}],
        }


def fat_tree_site(
    leaves: int, hosts_per_leaf: int, spines: int, rails: int = 1, *, leaf_per_rail: bool = False, seed: int = 0
) -> Site:
    """Two tiers, in which every leaf has one cable to every spine. With `leaf_per_rail`, each rail has `leaves`."""
    site, draw = Site(trees=[Tree()]), random.Random(seed)
    [tree] = site.trees
    for group in range(leaves):
        hosts = [f"node{number:04}" for number in range(group * hosts_per_leaf, (group + 1) * hosts_per_leaf)]
        ports = [(host, rail) for host in hosts for rail in range(rails)]
        site.cards.update({port: Card() for port in ports})
        for own in [ports[rail::rails] for rail in range(rails)] if leaf_per_rail else [ports]:
            tree.attach(f"leaf{len(tree.peers):02}", own, draw)
    tree.join_all(list(tree.peers), [f"spine{spine:02}" for spine in range(spines if len(tree.peers) > 1 else 0)])
    return site
