"""Show that ten times the cables costs the comparison with a plan at most 12 times the time and the memory."""

import argparse
import json
import multiprocessing
import random
import statistics
import sys
import tempfile
from pathlib import Path

from bench.report_scale import MOST_GROWTH, run_once
from bench.targets import Target, positive, progress, report
from lab.fabric import Wiring
from lab.fabric.wiring import End
from lab.paths import CHECKOUT

HALF = 32  # of a switch's ports
RAILS = 8
SCALE = 10
KINDS = ("right", "swapped", "shuffled", "missing")
Cables = list[tuple[End, End]]


def three_tiers(count: int) -> Cables:
    """A third each lead to hosts, from leaves to spines, and from spines to cores."""
    cables: Cables = []
    ports = count // 3
    leaves = -(-ports // HALF)
    for index in range(ports):
        switch, port = divmod(index, HALF)
        other = (switch + port) % leaves
        cables += [
            ((f"leaf{switch}", port + 1), (f"gpu{index // RAILS} mlx5_{index % RAILS}", 1)),
            ((f"leaf{switch}", HALF + port + 1), (f"spine{other}", port + 1)),
            ((f"spine{switch}", HALF + port + 1), (f"core{other // 2}", other % 2 * HALF + port + 1)),
        ]
    return cables


def spoiled(cables: Cables, kind: str) -> Cables:
    if kind == "missing":
        return [((f"x{a}", p), (f"x{b}", q)) for (a, p), (b, q) in cables]
    order = list(range(len(cables)))
    if kind == "swapped":
        order = [index // 3 % 2 * -6 + 3 + index for index in order]
    if kind == "shuffled":
        random.Random(1).shuffle(order)
    return [(near, cables[index][1]) for (near, _), index in zip(cables, order, strict=True)]


def write_files(folder: Path, count: int, kind: str) -> None:
    def end(name: str, port: int) -> str:
        return name.replace(" ", ",") if " " in name else f"{name},{(port + 1) // 2}/{2 - port % 2}"

    cables = three_tiers(count)
    rows = [f"C{index},{end(*one)},{end(*other)}" for index, (one, other) in enumerate(cables)]
    (folder / "plan.csv").write_text("\n".join(["Cable ID,node,port,peer,peer_port", *rows, ""]))
    wiring = Wiring()
    for cable in spoiled(cables, kind):
        for name, _ in cable:
            if name not in wiring.devices and " " in name:
                wiring.add_adapter(name, name)
            elif name not in wiring.devices:
                wiring.add_switch(name, f"MF0;{name}:MQM9700/U1", 2 * HALF + 1)
        wiring.connect(*cable)
    (folder / "found.txt").write_text(wiring.net_file().replace("devid=0xd2f0", "devid=0xd2f2"))


def take_turn(module: Path, folder: Path, repeats: int) -> tuple[float, float]:
    seconds, megabytes = zip(*(run_once(module, folder / "arguments.json") for _ in range(repeats)), strict=True)
    return statistics.mean(seconds), max(megabytes)


def measure(module: Path, counts: tuple[int, int], kind: str, runs: int) -> list[tuple[float, float]]:
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name) / str(count) for count in counts]
        for folder, count in zip(folders, counts, strict=True):
            progress(f"{count} cables, {kind}")
            folder.mkdir()
            # A child's peak memory starts at its parent's, so this one stays small.
            writer = multiprocessing.Process(target=write_files, args=(folder, count, kind))
            writer.start()
            writer.join()
            files = {"source": "found.txt", "expected": "plan.csv", "snapshot": "fabric.json"}
            options = {"fail_on": "never"} | {option: str(folder / file) for option, file in files.items()}
            (folder / "arguments.json").write_text(json.dumps(options))
        # Both sizes get turns of equal work. On a shared machine, only a short turn can fall into a quiet moment.
        turns = [(take_turn(module, folders[0], SCALE), take_turn(module, folders[1], 1)) for _ in range(runs)]
        with (folders[1] / "fabric.json").open() as snapshot:
            if any('"severity":"error"' in line for line in snapshot) == (kind == "right"):
                sys.exit(f"The verdict on the fabric that is {kind} is wrong.")
        return [min(figures) for figures in zip(*turns, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cables", type=positive, default=24_000, help="of the smaller fabric; a multiple of 192")
    parser.add_argument("--runs", type=positive, default=3, help="turns, of which the quickest counts")
    parser.add_argument("--only", choices=KINDS)
    parser.add_argument("--module", type=Path, default=CHECKOUT / "build/bin/ib_fabric")
    given = parser.parse_args()
    targets = []
    for kind in [given.only] if given.only else KINDS:
        small, large = measure(given.module, (given.cables, SCALE * given.cables), kind, given.runs)
        for unit, one, other in zip(("processor seconds", "MB"), small, large, strict=True):
            text = f"{kind}: {one:.2f} and {other:.2f} {unit}, {other / one:.1f} times, at most {MOST_GROWTH}"
            targets.append(Target(text, other / one <= MOST_GROWTH))
    return report(targets)


if __name__ == "__main__":
    sys.exit(main())
