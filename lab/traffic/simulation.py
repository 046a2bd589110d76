"""The figures: flows share what they have in common equally, and each figure has normal noise."""

import json
import random
import subprocess
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lab.paths import CHECKOUT
from lab.traffic.site import End, Json, Port, Site, pcie_gbps

Lane = tuple[Any, ...]  # what flows can share
Place = Port | End | str

PAYLOAD = 0.98  # what perftest gets of a link
SWITCH_US = 0.24
SEEN = 0.8  # a test has seen a fault that leaves it less than this share of its figure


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
    cables: dict[End, float] = field(default_factory=dict)  # between switches, by either end
    switches: dict[str, float] = field(default_factory=dict)
    latency_us: dict[str, float] = field(default_factory=dict)  # by host, on top of the route's
    rounds: dict[Place, Container[int]] = field(default_factory=dict)  # when one of those shows, if not always
    pcie_widths: dict[Port, int] = field(default_factory=dict)
    everywhere: float = 1
    dying: dict[str, int] = field(default_factory=dict)  # in which round; the whole timetable's results are lost
    hanging: set[str] = field(default_factory=set)
    firewalled: set[str] = field(default_factory=set)
    down: set[Port] = field(default_factory=set)
    late: set[str] = field(default_factory=set)  # they miss all partners of the first timetable
    rounds_overlap: bool = False  # then each cable between switches carries two flows, unless a round runs alone

    def slow_port(self, host: str, factor: float, rail: int = 0) -> None:
        self.sending[host, rail] = self.receiving[host, rail] = factor

    def at(self, number: int) -> "Faults":
        """Those that change a figure in that round."""

        def now(faults: dict[Any, float]) -> dict[Any, float]:
            return {place: value for place, value in faults.items() if number in self.rounds.get(place, [number])}

        timed = (now(self.sending), now(self.receiving), now(self.cables), now(self.switches), now(self.latency_us))
        return Faults(*timed, pcie_widths=self.pcie_widths)


@dataclass
class Simulation:
    folder: Path
    site: Site
    faults: Faults = field(default_factory=Faults)
    noise: float = 0.02  # the standard deviation
    seed: int = 0
    launcher: list[str] = field(default_factory=list)  # a command that runs the planner, such as time

    def __post_init__(self) -> None:
        self.random = random.Random(self.seed)
        self.hosts = list(self.site.hosts)
        self.rounds: list[list[tuple[Port, Port]]] = []  # senders and receivers
        self.timetables: list[set[str]] = []  # the hosts of each
        self.saw_a_fault = False

    def fabrics(self, with_tables: bool = True) -> list[Json]:
        """Writes the snapshots."""
        fabrics = []
        for number, tree in enumerate(self.site.trees):
            snapshot = self.folder / f"fabric-{number}.json"
            snapshot.write_text(json.dumps(tree.snapshot(self.site, with_tables)))
            fabrics.append({"snapshot": str(snapshot), "routing_engine": tree.engine})
        return fabrics

    def run(self, routes: str = "tables", **options: Any) -> Json:
        """The judgement. `routes` is what the snapshots tell: `tables`, only the `leaves`, or `none`."""
        if routes != "none":
            options["fabrics"] = self.fabrics(routes == "tables")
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
        def device(port: Port) -> Json:
            return self.site.device(port, self.faults.pcie_widths.get(port, 16), port not in self.faults.down)

        return [{"name": host, "devices": list(map(device, ports))} for host, ports in self.site.hosts.items()]

    def stages(self, sender: Port, receiver: Port) -> list[frozenset[End]]:
        """For each hop between switches, the cables that carry this test."""
        tree = self.site.tree_of(sender)
        if tree.forwarding == "sprayed":
            return tree.stages(sender, receiver)
        route = tree.route(sender, receiver, self.random.choice if tree.forwarding == "hashed" else None)
        return [frozenset([end]) for end in route]

    def lanes(self, pair: tuple[Port, Port], stages: list[frozenset[End]], faults: Faults) -> dict[Lane, float]:
        """What a flow uses, and how much each carries."""
        tree = self.site.tree_of(pair[0])
        lanes: dict[Lane, float] = {}
        for way, port, factors in (("out", pair[0], faults.sending), ("in", pair[1], faults.receiving)):
            card = self.site.cards[port]
            slot = pcie_gbps(min(card.gts, card.slot_gts), faults.pcie_widths.get(port, 16))
            factor = min(factors.get(port, 1), faults.switches.get(tree.places[port][0], 1))
            lanes["port", way, port] = min(PAYLOAD * card.gbps, slot) * factor
            lanes["slot", way, port[0], port[1] if card.slot is None else card.slot] = slot
            if card.pcie_switch is not None:
                lanes["pcie", way, port[0], card.pcie_switch] = pcie_gbps(card.slot_gts, 16)

        def share(end: End) -> float:
            both = (end, tree.cables[end])
            return min(min(faults.cables.get(one, 1), faults.switches.get(one[0], 1)) for one in both)

        lanes.update({("cables", stage): PAYLOAD * tree.gbps * sum(map(share, stage)) for stage in stages})
        return lanes

    def follow(self, timetable: dict[str, list[Json]]) -> list[Json]:
        """The results of all its rounds."""
        self.timetables.append(set(timetable))
        rounds = by_round(timetable)
        last = max(rounds, default=0)
        lost = {host for host, since in self.faults.dying.items() if since <= last}
        strangers = 1 if self.faults.rounds_overlap and len(rounds) > 1 else 0
        return [result for number, ends in rounds.items() for result in self.measure(number, ends, lost, strangers)]

    def failure(self, number: int, sender: Port, receiver: Port) -> str | None:
        hosts = {sender[0], receiver[0]}
        is_absent = any(self.faults.dying.get(host, number + 1) <= number for host in hosts)
        is_late = len(self.timetables) == 1 and hosts & self.faults.late
        if is_absent or is_late or receiver[0] in self.faults.firewalled:
            return "handshake"
        has_path = receiver in self.site.tree_of(sender).places
        return "timeout" if hosts & self.faults.hanging or not has_path else None

    def measure(self, number: int, ends: dict[str, list[Json]], lost: set[str], strangers: int) -> list[Json]:
        trials: dict[int, dict[str, Port]] = {}
        for host, own in ends.items():
            listeners = [end["tcp_port"] for end in own if end["role"] == "server" and not end.get("follows")]
            if len(set(listeners)) < len(listeners):
                raise RuntimeError(f"{host} has two servers on one TCP port")
            for end in own:
                trials.setdefault(end["label"]["trial"], {})[end["role"]] = (host, int(end["device"][5:]))
        pairs = {trial: (roles["client"], roles["server"]) for trial, roles in trials.items()}
        self.rounds.append(list(pairs.values()))

        faults = self.faults.at(number)
        failures = {trial: self.failure(number, *pair) for trial, pair in pairs.items()}
        stages = {trial: self.stages(*pair) for trial, pair in pairs.items() if not failures[trial]}
        flows = {trial: self.lanes(pairs[trial], own, faults) for trial, own in stages.items()}
        users = Counter(lane for lanes in flows.values() for lane in lanes)

        def share(lanes: dict[Lane, float]) -> float:
            return min(gbps / (users[lane] + (strangers if lane[0] == "cables" else 0)) for lane, gbps in lanes.items())

        gbps = {trial: share(lanes) for trial, lanes in flows.items()}
        self.saw_a_fault = self.saw_a_fault or any(
            gbps[trial] < SEEN * share(self.lanes(pairs[trial], own, Faults()))
            for trial, own in stages.items()
            if not {port[0] for port in pairs[trial]} & lost
        )

        def result(end: Json) -> Json:
            trial = end["label"]["trial"]
            if kind := failures[trial]:
                return {
                    "failure": "skipped" if end.get("follows") else kind,
                    "error": f"{kind} at {pairs[trial][1][0]}",
                }
            noise = self.random.gauss(1, self.noise)
            if end["test"] == "write_bw":
                return {"bandwidth_gbps": round(gbps[trial] * self.faults.everywhere * noise, 2)}
            latency = SWITCH_US * (len(stages[trial]) + 1)
            latency += sum(
                self.site.cards[port].latency_us + faults.latency_us.get(port[0], 0) for port in pairs[trial]
            )
            return {"latency_us": round(latency * noise, 2), "latency_p99_us": round(latency * noise * 1.1, 2)}

        return [
            {"role": end["role"], "test": end["test"], "label": end["label"], **result(end)}
            for host, own in ends.items()
            if host not in lost
            for end in own
        ]
