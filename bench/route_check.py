"""Time a whole scan with its checks of routes beside dump_fts and ibdmchk, on fat trees in ibsim."""

import argparse
import json
import os
import signal
import statistics
import sys
import time
from dataclasses import dataclass, field

from bench.targets import Target, positive, progress, report, to_megabytes
from lab import LabError
from lab.fabric import Fabric, fat_tree
from lab.fabric.ibdmchk import DUMP_FLAGS, judge_dumps
from lab.paths import CHECKOUT

MODULE = CHECKOUT / "build/bin/ib_fabric"
MEDIUM, LARGE = 2000, 10000
LEAST_SPEED_UP = 5
MEMORY_MEGABYTES_LIMIT = 300


@dataclass
class Costs:
    entries: int  # switches times LIDs
    ours: list[float] = field(default_factory=list)
    dumping: list[float] = field(default_factory=list)
    checking: list[float] = field(default_factory=list)
    megabytes: float = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.ours)

    @property
    def speed_up(self) -> float:
        return statistics.median(map(sum, zip(self.dumping, self.checking, strict=True))) / self.seconds


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/route-check", description=__doc__)
    parser.add_argument("--hosts", type=positive, nargs="+", default=[MEDIUM, LARGE], help="default: %(default)s")
    parser.add_argument("--runs", type=positive, default=3, help="of each contender (default: %(default)s)")
    parser.add_argument("--registers", action="store_true", help="devices answer vendor MADs, through a slow stand-in")
    arguments = parser.parse_args()
    if not MODULE.is_file():
        parser.error("the modules are not built: run scripts/build")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the fabric is removed
    try:
        results = {hosts: _benchmark(hosts, arguments.runs, arguments.registers) for hosts in arguments.hosts}
    except LabError as error:
        print(error, file=sys.stderr)
        return 1
    _print_table(results)
    return report(_targets(results))


def _benchmark(hosts: int, runs: int, registers: bool) -> Costs:
    progress(f"Bringing up {hosts} hosts")
    wiring = fat_tree(hosts)
    costs = Costs(sum(device.is_switch for device in wiring.devices.values()) * len(wiring.devices))
    compared = hosts <= MEDIUM  # ibdmchk walks every pair
    with Fabric(wiring, registers=registers) as fabric:
        manager = fabric.start_manager(*(DUMP_FLAGS if compared else ()), until=None, sweep_interval=0, scatter_ports=8)
        manager.wait_for("SUBNET UP", timeout=1800)
        # In turns, so that a busy machine slows all alike.
        for turn in range(runs):
            progress(f"Run {turn + 1}")
            costs.ours.append(_scan(fabric, hosts, costs))
            if compared:
                _run_stock_tools(fabric, hosts, costs)
        _scan(fabric, hosts, costs, snapshot=str(fabric.folder / "snapshot.json"), forwarding_tables=True)
    return costs


def _scan(fabric: Fabric, hosts: int, costs: Costs, **options: object) -> float:
    start = time.perf_counter()
    host = list(fabric.wiring.devices)[1]
    done = fabric.run("time", "-f", "%M", MODULE, "-", host=host, input=json.dumps(options), timeout=3600)
    seconds = time.perf_counter() - start
    costs.megabytes = max(costs.megabytes, to_megabytes(int(done.stderr.split()[-1])))
    routing = json.loads(done.stdout)["routing"]
    if sum(routing["hops"].values()) != hosts * (hosts - 1) or routing["credit_loops"] != "none":
        raise LabError(f"ib_fabric did not find every route sound: {routing}")
    return seconds


def _run_stock_tools(fabric: Fabric, hosts: int, costs: Costs) -> None:
    start = time.perf_counter()
    dumped = fabric.run("dump_fts", host=list(fabric.wiring.devices)[1], timeout=3600).stdout
    costs.dumping.append(time.perf_counter() - start)
    start = time.perf_counter()
    verdict = judge_dumps(fabric.folder / "opensm-first")
    costs.checking.append(time.perf_counter() - start)
    whole = dumped.count("\n0x") == costs.entries
    if not whole or verdict.pairs != hosts * (hosts - 1) or verdict.has_credit_loop is not False:
        raise LabError("dump_fts or ibdmchk did not see the whole, sound fabric")


def _print_table(results: dict[int, Costs]) -> None:
    print(f"\n{os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}\n")
    print("| Hosts | Switches times LIDs | ib_fabric, s | dump_fts, s | ibdmchk, s | Times ours | Peak MB |")
    print("|---" * 7 + "|")
    for hosts, costs in results.items():
        stock = ["", "", ""]
        if costs.dumping:
            figures = statistics.median(costs.dumping), statistics.median(costs.checking), costs.speed_up
            stock = [f"{figure:.1f}" for figure in figures]
        print(
            "|",
            " | ".join([str(hosts), str(costs.entries), f"{costs.seconds:.2f}", *stock, f"{costs.megabytes:.0f}"]),
            "|",
        )


def _targets(results: dict[int, Costs]) -> list[Target]:
    targets = []
    medium, large = results.get(MEDIUM), results.get(LARGE)
    if medium:
        text = f"{medium.speed_up:.1f} times faster at {MEDIUM} hosts (at least {LEAST_SPEED_UP})"
        targets.append(Target(text, medium.speed_up >= LEAST_SPEED_UP))
    if large:
        text = f"{large.megabytes:.0f} MB at {LARGE} hosts, storing the tables (under {MEMORY_MEGABYTES_LIMIT})"
        targets.append(Target(text, large.megabytes < MEMORY_MEGABYTES_LIMIT))
    if medium and large:
        time_growth, size_growth = large.seconds / medium.seconds, large.entries / medium.entries
        text = f"{time_growth:.1f} times the time for {size_growth:.1f} times the switches times LIDs"
        targets.append(Target(text, time_growth <= size_growth))
    return targets


if __name__ == "__main__":
    sys.exit(main())
