"""How a judgement compares with what was planted."""

from dataclasses import dataclass
from pathlib import Path

from lab.traffic.drawing import Planted, draw_site, plant_faults
from lab.traffic.simulation import Place, Simulation
from lab.traffic.site import Json, Site

MOST_ROUNDS = 8  # for each turn


@dataclass
class Score:
    seed: int
    ports: int
    verdict: str
    errors: list[str]
    warnings: set[str]  # their checks
    is_hashed: bool
    steady: int
    missed: list[str]  # of the steady host faults
    wrongly_blamed: list[str]
    passed_after_seeing: bool
    cables: int  # steady faults of cables and switches under static routes
    cables_named: int
    rounds: int
    retests: int
    turns: int

    @property
    def took_too_long(self) -> bool:
        return self.rounds > MOST_ROUNDS * self.turns or self.retests > MOST_ROUNDS


def place_of(finding: Json) -> Place:
    if "host" in finding:
        return (finding["host"], int(finding["device"][5:])) if "device" in finding else finding["host"]
    node, port = finding["ends"][0]["node"], finding["ends"][0]["port"]
    return (node, port) if port else node


def count_turns(site: Site) -> int:
    return 2 if any(card.pcie_switch is not None for card in site.cards.values()) else 1


def score(folder: Path, seed: int, with_faults: bool, most_ports: int = 512) -> Score:
    site = draw_site(seed, most_ports)
    planted = plant_faults(site, seed) if with_faults else Planted()
    simulation = Simulation(folder, site, planted.faults, seed=seed)

    judgement = simulation.run()

    findings = judgement["findings"]
    blamed = [one for one in findings if one["culprit"] != "unknown"]
    named = {(one["check"], place_of(one)) for one in blamed}
    wrong = [one["message"] for one in blamed if place_of(one) not in planted.places]
    wrong += [one["message"] for one in findings if one["check"] in ("slow_rail", "slow_everywhere")]
    slow = [port for port in judgement["ports"] if port["status"] == "slow"]
    wrong += [f"{place_of(port)} has the status slow" for port in slow if place_of(port) not in planted.places]

    places = {place for _, place in named}
    steady_in_fabric = [
        {place, tree.cables.get(place) if isinstance(place, tuple) else place}
        for place in (*planted.faults.cables, *planted.faults.switches)
        for tree in site.trees
        if tree.forwarding == "static"
        and place not in planted.faults.rounds
        and (place in tree.cables or place in tree.peers)
    ]
    return Score(
        seed=seed,
        ports=len(site.cards),
        verdict=judgement["verdict"],
        errors=[one["message"] for one in findings if one["severity"] == "error"],
        warnings={one["check"] for one in findings if one["severity"] == "warning"},
        is_hashed=any(tree.forwarding == "hashed" for tree in site.trees),
        steady=len(planted.steady),
        missed=[f"{check} {place}" for check, place in planted.steady if (check, place) not in named],
        wrongly_blamed=wrong,
        passed_after_seeing=simulation.saw_a_fault and judgement["verdict"] == "pass",
        cables=len(steady_in_fabric),
        cables_named=sum(bool(ends & places) for ends in steady_in_fabric),
        rounds=judgement["rounds"],
        retests=len(simulation.timetables) - 1,
        turns=count_turns(site),
    )
