"""The faults of `scripts/demo --faults`: plants them, and then holds the report against them."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lab import Cluster

SECOND_RAIL = "0000:81:00.0"


@dataclass(frozen=True)
class Fault:
    what: str
    plant: Callable[[Cluster], None]
    check: str
    names: tuple[str, ...]

    def is_named_by(self, finding: dict[str, str]) -> bool:
        return finding["check"] == self.check and all(name in finding["message"] for name in self.names)


FAULTS = (
    Fault(
        "The cable in leaf01 port 21 is pulled",
        lambda cluster: cluster.fabric.pull(("leaf01", 21)),
        "link_missing",
        ("leaf01 port 21",),
    ),
    Fault(
        "The plugs in leaf01 port 2 and leaf02 port 1 are swapped",
        lambda cluster: cluster.fabric.swap(("leaf01", 2), ("leaf02", 1)),
        "link_swapped",
        ("leaf01 port 2 ", "leaf02 port 1 "),
    ),
    Fault(
        "The cable in leaf02 port 22 has one lane of four",
        lambda cluster: cluster.fabric.degrade(("leaf02", 22), lanes=1),
        "link_degraded",
        ("leaf02 port 22",),
    ),
    Fault(
        "The cable in leaf02 port 21 is marginal: its symbol error rate is 3e-13, and no standard counter shows it",
        lambda cluster: cluster.fabric.registers.change_link(("leaf02", 21), up_seconds=86_400, symbol_ber=3e-13),
        "link_marginal",
        ("leaf02 port 21",),
    ),
    Fault(
        "The second rail's port of gpu04 looks sound, but carries only 90 Gb/s",
        lambda cluster: cluster.hosts["gpu04"].change_card(SECOND_RAIL, bandwidth_gbps=90),
        "slow_port",
        ("gpu04 mlx5_1",),
    ),
    Fault(
        "On the storage fabric, the cable in leaf03 port 22 is pulled",
        lambda cluster: cluster.fabric.pull(("leaf03", 22)),
        "link_missing",
        ("leaf03 port 22",),
    ),
    Fault(
        "On the storage fabric, the cable of gpu02 has one lane of four",
        lambda cluster: cluster.fabric.degrade(("leaf03", 2), lanes=1),
        "link_degraded",
        ("leaf03 port 2 ", "gpu02 mlx5_2"),
    ),
    Fault(
        "On the storage fabric, leaf04 port 21 has counted 5,000 symbol errors",
        lambda cluster: cluster.fabric.set_counter(("leaf04", 21), "SymbolErrorCounter", 5000),
        "counter_total",
        ("leaf04 port 21",),
    ),
)


def compare(findings: list[dict[str, str]]) -> bool:
    """Prints each fault with its finding, and says whether there is exactly one for each, and no other."""
    counts = []
    for fault in FAULTS:
        own = [finding["message"] for finding in findings if fault.is_named_by(finding)]
        print(f"Planted: {fault.what}.", *(f"  Found: {message}" for message in own or ["NOTHING"]), sep="\n")
        counts.append(len(own))
    others = [finding["message"] for finding in findings if not any(fault.is_named_by(finding) for fault in FAULTS)]
    print(*[f"NOT PLANTED: {message}" for message in others] or ["The report names nothing else."], sep="\n")
    return set(counts) == {1} and not others


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--plant", metavar="CLUSTER")
    action.add_argument("--compare", metavar="REPORT.JSON", type=Path)
    given = parser.parse_args()
    if given.compare:
        return 0 if compare(json.loads(given.compare.read_text())["findings"]) else 1
    for fault in FAULTS:
        fault.plant(Cluster(given.plant))
    return 0


if __name__ == "__main__":
    sys.exit(main())
