"""A simulated cluster of any size that answers the real ib_perf_plan as ib_perftest would. It needs no root."""

import json
import random
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lab.paths import CHECKOUT

Json = dict[str, Any]
Port = tuple[str, int]  # a host and its rail
Lane = tuple[Any, ...]  # what flows can share

LINK_GBPS = 196.0  # what perftest gets of HDR
GBPS_PER_PCIE_LANE = 13.2  # at 16 GT/s


def by_round(timetable: dict[str, list[Json]]) -> dict[int, dict[str, list[Json]]]:
    rounds: dict[int, dict[str, list[Json]]] = {}
    for host, own in timetable.items():
        for end in own:
            rounds.setdefault(end["round"], {}).setdefault(host, []).append(end)
    return dict(sorted(rounds.items()))


@dataclass
class Faults:
    """Factors are shares of the full speed."""

    sending: dict[Port, float] = field(default_factory=dict)
    receiving: dict[Port, float] = field(default_factory=dict)
    pcie_widths: dict[str, int] = field(default_factory=dict)
    uplinks: dict[tuple[int, int], float] = field(default_factory=dict)  # by leaf and spine
    switches: dict[str, float] = field(default_factory=dict)
    everywhere: float = 1
    latency_us: dict[str, float] = field(default_factory=dict)  # on top of the route's
    dying: dict[str, int] = field(default_factory=dict)  # in which round; the whole timetable's results are lost
    hanging: set[str] = field(default_factory=set)
    firewalled: set[str] = field(default_factory=set)
    down: set[Port] = field(default_factory=set)
    late: set[str] = field(default_factory=set)  # they miss all partners of the first timetable
    rounds_overlap: bool = False  # then each cable between switches carries two flows, unless a round runs alone

    def slow_port(self, host: str, factor: float, rail: int = 0) -> None:
        self.sending[host, rail] = self.receiving[host, rail] = factor


@dataclass
class Simulation:
    """A fat tree of two tiers, in which every leaf has one cable to every spine. Routes go by destination.

    Flows share what they have in common equally, and each figure has normal noise.
    """

    folder: Path
    leaves: int
    hosts_per_leaf: int
    spines: int
    rails: int = 1
    rails_share_a_card: bool = False
    noise: float = 0.02  # the standard deviation
    seed: int = 0
    faults: Faults = field(default_factory=Faults)
    launcher: list[str] = field(default_factory=list)  # a command that runs the planner, such as time

    def __post_init__(self) -> None:
        self.random = random.Random(self.seed)
        self.hosts = [f"node{number:04}" for number in range(self.leaves * self.hosts_per_leaf)]
        self.leaf = {host: index // self.hosts_per_leaf for index, host in enumerate(self.hosts)}
        self.ports = [(host, rail) for host in self.hosts for rail in range(self.rails)]
        self.lid = {port: number for number, port in enumerate(self.ports, 1)}
        self.spine: dict[Port, int] = {}
        per_leaf = self.hosts_per_leaf * self.rails
        for first in range(0, len(self.ports), per_leaf):
            ports = self.random.sample(self.ports[first : first + per_leaf], per_leaf)
            self.spine.update({port: (first + index) % self.spines for index, port in enumerate(ports)})
        self.rounds: list[list[tuple[Port, Port]]] = []  # senders and receivers
        self.timetables: list[set[str]] = []  # the hosts of each

    def uplink_port(self, spine: int) -> int:
        return self.hosts_per_leaf * self.rails + 1 + spine

    def run(self, routes: str = "tables", **options: Any) -> Json:
        """The judgement. `routes` is what the snapshot tells: `tables`, only the `leaves`, or `none`."""
        if routes != "none":
            options["snapshot"] = str(self.folder / "snapshot.json")
            Path(options["snapshot"]).write_text(json.dumps(self.snapshot(routes == "tables")))
        plan = self.call(**{"hosts": self.host_ports(), **options})
        while not plan["finished"]:
            plan = self.call(results=self.follow(plan["ends"]))
        return dict(plan["judgement"])

    def call(self, **options: Any) -> Json:
        arguments = json.dumps({"journal": str(self.folder / "journal.json"), **options})
        command = [*self.launcher, str(CHECKOUT / "build/bin/ib_perf_plan"), "-"]
        done = subprocess.run(command, input=arguments, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stdout + done.stderr)
        return dict(json.loads(done.stdout))

    def host_ports(self) -> list[Json]:
        def device(host: str, rail: int) -> Json:
            state = "down" if (host, rail) in self.faults.down else "active"
            port = {"number": 1, "link_layer": "infiniband", "state": state, "guid": f"0x{self.lid[host, rail]:016x}"}
            return {
                "name": f"mlx5_{rail}",
                "pci_address": f"0000:41:00.{rail}" if self.rails_share_a_card else f"0000:4{rail}:00.0",
                "pcie": {"speed_gts": 16, "width": self.faults.pcie_widths.get(host, 16)},
                "pcie_max": {"speed_gts": 16, "width": 16},
                "ports": [{**port, "rate_gbps": 200, "lanes": 4, "speed": "HDR"}],
            }

        return [{"name": host, "devices": [device(host, rail) for rail in range(self.rails)]} for host in self.hosts]

    def snapshot(self, with_tables: bool) -> Json:
        names = [f"leaf{leaf:02}" for leaf in range(self.leaves)] + [f"spine{spine:02}" for spine in range(self.spines)]
        nodes: list[Json] = [{"kind": "switch", "description": name, "ports": []} for name in names]

        def connect(one: tuple[int, int], other: tuple[int, int]) -> None:
            for (node, number), peer in ((one, other), (other, one)):
                nodes[node]["ports"].append({"number": number, "lanes": 4, "speed": "HDR", "peer": list(peer)})

        down: dict[Port, int] = {}
        for index, (host, rail) in enumerate(self.ports):
            down[host, rail] = index % (self.hosts_per_leaf * self.rails) + 1
            nodes.append({"kind": "adapter", "description": f"{host} mlx5_{rail}", "ports": []})
            connect((len(nodes) - 1, 1), (self.leaf[host], down[host, rail]))
            nodes[-1]["ports"][0].update(guid=f"0x{self.lid[host, rail]:016x}", lid=self.lid[host, rail])
        for leaf in range(self.leaves):
            for spine in range(self.spines):
                connect((leaf, self.uplink_port(spine)), (self.leaves + spine, leaf + 1))

        def table(node: int) -> Json:
            if node >= self.leaves:
                exits = [self.leaf[host] + 1 for host, _ in self.ports]
            else:
                exits = [
                    down[to] if self.leaf[to[0]] == node else self.uplink_port(self.spine[to]) for to in self.ports
                ]
            return {"node": node, "ports": bytes([255, *exits]).hex()}

        tables = [table(node) for node in range(len(names) if with_tables else 0)]
        return {"format": "ibkit.infiniband.fabric", "version": 1, "forwarding_tables": tables, "nodes": nodes}

    def lanes(self, sender: Port, receiver: Port, uplink_share: float = 1) -> dict[Lane, float]:
        """What a flow uses, and how much each carries."""
        faults = self.faults
        lanes: dict[Lane, float] = {
            ("out", sender): LINK_GBPS * faults.sending.get(sender, 1),
            ("in", receiver): LINK_GBPS * faults.receiving.get(receiver, 1),
        }
        for direction, (host, rail) in enumerate((sender, receiver)):
            card = 0 if self.rails_share_a_card else rail
            lanes["slot", direction, host, card] = GBPS_PER_PCIE_LANE * faults.pcie_widths.get(host, 16)
        first, last, spine = self.leaf[sender[0]], self.leaf[receiver[0]], self.spine[receiver]
        switches = [f"leaf{first:02}"]
        if first != last:
            switches += [f"spine{spine:02}", f"leaf{last:02}"]
            for direction, leaf in enumerate((first, last)):
                lanes["uplink", direction, leaf, spine] = (
                    LINK_GBPS * uplink_share * faults.uplinks.get((leaf, spine), 1)
                )
        lanes["switches", sender] = LINK_GBPS * min(faults.switches.get(name, 1) for name in switches)
        return lanes

    def follow(self, timetable: dict[str, list[Json]]) -> list[Json]:
        """The results of all its rounds."""
        self.timetables.append(set(timetable))
        rounds = by_round(timetable)
        last = max(rounds, default=0)
        lost = {host for host, since in self.faults.dying.items() if since <= last}
        share = 0.5 if self.faults.rounds_overlap and len(rounds) > 1 else 1
        return [result for number, ends in rounds.items() for result in self.measure(number, ends, lost, share)]

    def measure(self, number: int, ends: dict[str, list[Json]], lost: set[str], uplink_share: float) -> list[Json]:
        faults = self.faults
        absent = {host for host, since in faults.dying.items() if since <= number}
        if len(self.timetables) == 1:
            absent |= faults.late
        trials: dict[int, dict[str, Port]] = {}
        for host, own in ends.items():
            listeners = [end["tcp_port"] for end in own if end["role"] == "server" and not end.get("follows")]
            if len(set(listeners)) < len(listeners):
                raise RuntimeError(f"{host} has two servers on one TCP port")
            for end in own:
                trials.setdefault(end["label"]["trial"], {})[end["role"]] = (host, int(end["device"][5:]))
        pairs = {trial: (roles["client"], roles["server"]) for trial, roles in trials.items()}
        self.rounds.append(list(pairs.values()))

        def failure(sender: Port, receiver: Port) -> str | None:
            if {sender[0], receiver[0]} & absent or receiver[0] in faults.firewalled:
                return "handshake"
            return "timeout" if {sender[0], receiver[0]} & faults.hanging else None

        flows = {trial: self.lanes(*pair, uplink_share) for trial, pair in pairs.items() if not failure(*pair)}
        users = Counter(lane for lanes in flows.values() for lane in lanes)

        def result(end: Json) -> Json:
            trial = end["label"]["trial"]
            sender, receiver = pairs[trial]
            if kind := failure(sender, receiver):
                return {"failure": "skipped" if end.get("follows") else kind, "error": f"{kind} at {receiver[0]}"}
            noise = self.random.gauss(1, self.noise)
            if end["test"] == "write_bw":
                share = min(gbps / users[lane] for lane, gbps in flows[trial].items())
                return {"bandwidth_gbps": round(share * faults.everywhere * noise, 2)}
            latency = 1.1 if self.leaf[sender[0]] == self.leaf[receiver[0]] else 1.5
            latency += sum(faults.latency_us.get(host, 0) for host, _ in (sender, receiver))
            return {"latency_us": round(latency * noise, 2), "latency_p99_us": round(latency * noise * 1.1, 2)}

        return [
            {"role": end["role"], "test": end["test"], "label": end["label"], **result(end)}
            for host, own in ends.items()
            if host not in lost
            for end in own
        ]


@dataclass
class Score:
    planted: int
    named: int  # with the right check
    wrongly_blamed: list[str]  # the messages
    unexplained: int
    uplink_found: bool
    rounds: int
    timetables: int


def score_planted_faults(folder: Path, seed: int, leaves: int = 32, routes: str = "tables") -> Score:
    """Plants 12 slow ports, 6 narrow slots, 6 dead hosts and a bad uplink among 32 hosts a leaf, and runs `quick`."""
    simulation = Simulation(folder, leaves=leaves, hosts_per_leaf=32, spines=32, seed=seed)
    faults, draw = simulation.faults, simulation.random
    victims = draw.sample(simulation.hosts, 24)
    for index, host in enumerate(victims[:12]):
        # A third are slow only as senders, and a third only as receivers.
        factor = draw.uniform(0.25, 0.88)
        for side in ([faults.sending], [faults.receiving], [faults.sending, faults.receiving])[index % 3]:
            side[host, 0] = factor
    faults.pcie_widths = {host: draw.choice([4, 8]) for host in victims[12:18]}
    faults.dying = {host: draw.choice([1, 2]) for host in victims[18:]}
    leaf, spine = draw.randrange(leaves), draw.randrange(simulation.spines)
    faults.uplinks[leaf, spine] = draw.uniform(0.25, 0.75)
    expected = dict(zip(victims, ["slow_port"] * 12 + ["slow_slot"] * 6 + ["host_lost"] * 6, strict=True))
    uplink = {"node": f"leaf{leaf:02}", "port": simulation.uplink_port(spine)}

    judgement = simulation.run(routes)

    blamed = [one for one in judgement["findings"] if one["culprit"] != "unknown"]
    return Score(
        planted=len(expected),
        named=len({one["host"] for one in blamed if expected.get(one.get("host")) == one["check"]}),
        wrongly_blamed=[
            one["message"] for one in blamed if one.get("host") not in expected and uplink not in one["ends"]
        ],
        unexplained=len(judgement["findings"]) - len(blamed),
        uplink_found=any(uplink in one["ends"] for one in blamed),
        rounds=judgement["rounds"],
        timetables=len(simulation.timetables),
    )
