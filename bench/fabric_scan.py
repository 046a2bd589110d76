"""Time ib_fabric beside ibnetdiscover, iblinkinfo and ibqueryerrors, on fat trees in ibsim."""

import argparse
import json
import os
import re
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench.targets import Target, positive, progress, report, to_megabytes
from lab import LabError
from lab.fabric import Fabric, fat_tree
from lab.fabric.ibsim import PRELOAD
from lab.paths import CHECKOUT
from lab.process import run

MODULE = CHECKOUT / "build/bin/ib_fabric"
DELAY_US = 200
SMALL, MEDIUM, LARGE = 648, 2000, 10000

LEAST_SPEED_UP = {0: 4, DELAY_US: 10}
MEMORY_MEGABYTES_LIMIT = 150
MOST_GROWTH_PER_PORT = 1.5

OURS, STOCK, TUNED = "ib_fabric", "stock tools", "stock tools, best flags"
# The stock tools read no forwarding tables, which grow with switches times LIDs and not with ports.
EQUAL_WORK = "ib_fabric, no routes"
OPTIONS: dict[str, dict[str, object]] = {OURS: {}, EQUAL_WORK: {"routing": False}}
# --skip-sl leaves out a query of the manager that ibsim cannot carry, which only saves the stock tools time.
COMMANDS = {
    OURS: [[str(MODULE), "-"]],
    EQUAL_WORK: [[str(MODULE), "-"]],
    STOCK: [["ibnetdiscover"], ["iblinkinfo"], ["ibqueryerrors", "--skip-sl"]],
    TUNED: [
        ["ibnetdiscover", "--outstanding_smps", "64", "--cache", "discovered"],
        ["iblinkinfo", "--load-cache", "discovered"],
        ["ibqueryerrors", "--skip-sl", "--load-cache", "discovered"],
    ],
}


@dataclass
class Cost:
    seconds: list[float] = field(default_factory=list)
    megabytes: float = 0
    replies: int = 0  # these two are counted only with a delay
    held_back_ns: int = 0


@dataclass(frozen=True)
class Results:
    ports: int
    costs: dict[tuple[int, str], Cost]  # by delay and contender
    snapshot_megabytes: float

    def seconds(self, delay: int, contender: str) -> float:
        return statistics.median(self.costs[delay, contender].seconds)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/fabric-scan", description=__doc__)
    sizes = [SMALL, MEDIUM, LARGE]
    parser.add_argument("--hosts", type=positive, nargs="+", default=sizes, help="default: %(default)s")
    parser.add_argument("--runs", type=positive, default=5, help="of each contender (default: %(default)s)")
    parser.add_argument("--slow-runs", type=positive, default=1, help=f"of the stock tools above {MEDIUM} hosts")
    arguments = parser.parse_args()
    if not MODULE.is_file():
        parser.error("the modules are not built: run scripts/build")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the fabric is removed

    def runs(hosts: int, contender: str) -> int:
        return int(arguments.slow_runs if hosts > MEDIUM and contender in (STOCK, TUNED) else arguments.runs)

    try:
        with tempfile.TemporaryDirectory() as scratch:
            shim = Path(scratch, "reply_delay.so")
            run("gcc", "-O2", "-shared", "-fPIC", "-o", shim, CHECKOUT / "bench/reply_delay.c")
            results = {hosts: _benchmark(hosts, runs, shim) for hosts in arguments.hosts}
    except LabError as error:
        print(error, file=sys.stderr)
        return 1
    _print_table(results)
    return report(_targets(results))


def _benchmark(hosts: int, runs: Callable[[int, str], int], shim: Path) -> Results:
    progress(f"Bringing up {hosts} hosts")
    wiring = fat_tree(hosts, radix=36 if hosts == SMALL else 40)
    costs = {(delay, contender): Cost() for delay in LEAST_SPEED_UP for contender in COMMANDS}
    with Fabric(wiring) as fabric:
        fabric.start_manager(until=None, sweep_interval=0, scatter_ports=8).wait_for("SUBNET UP", timeout=1800)
        # In turns, so that a busy machine slows all alike.
        for turn in range(max(runs(hosts, contender) for contender in COMMANDS)):
            progress(f"Run {turn + 1}")
            for (delay, contender), cost in costs.items():
                env = {"LD_PRELOAD": f"{PRELOAD} {shim}", "REPLY_DELAY_US": str(delay)} if delay else {}
                if turn < runs(hosts, contender):
                    _measure(fabric, COMMANDS[contender], env, cost, OPTIONS.get(contender, {}))
        with_snapshot = Cost()
        _measure(fabric, COMMANDS[OURS], {}, with_snapshot, {"snapshot": str(fabric.folder / "snapshot.json")})
    return Results(sum(device.port_count for device in wiring.devices.values()), costs, with_snapshot.megabytes)


def _measure(
    fabric: Fabric, commands: list[list[str]], env: dict[str, str], cost: Cost, options: dict[str, object]
) -> None:
    host = list(fabric.wiring.devices)[1]
    (fabric.folder / "discovered").unlink(missing_ok=True)
    cost.seconds.append(0)
    cost.replies = cost.held_back_ns = 0
    for command in commands:
        start = time.perf_counter()
        done = fabric.run("time", "-f", "%M", *command, host=host, env=env, input=json.dumps(options), timeout=3600)
        cost.seconds[-1] += time.perf_counter() - start
        cost.megabytes = max(cost.megabytes, to_megabytes(int(done.stderr.split()[-1])))
        if counted := re.search(r"reply_delay: (\d+) replies, (\d+) ns", done.stderr):
            cost.replies += int(counted[1])
            cost.held_back_ns += int(counted[2])
        _require_whole_job(fabric, command[0], done.stdout)


def _require_whole_job(fabric: Fabric, program: str, output: str) -> None:
    devices = fabric.wiring.devices.values()
    ends = sum(len(device.peers) for device in devices)
    if program == str(MODULE):
        result = json.loads(output)
        whole = result["verdict"] == "pass" and result["summary"]["links"] * 2 == ends
    elif program == "ibnetdiscover":
        whole = output.count("\n[") == ends
    elif program == "iblinkinfo":
        whole = output.count("LinkUp") == ends
    else:
        whole = f" {len(devices)} nodes checked, 0 bad" in output
    if not whole:
        raise LabError(f"{program} did not see the whole, sound fabric:\n{output[-3000:]}")


def _print_table(results: dict[int, Results]) -> None:
    print(f"\n{os.cpu_count()} cores, load {os.getloadavg()[1]:.1f}\n")
    print("| Hosts | Delay, µs | Tool | MADs | Median, s | Range, s | Times ours | µs a port | Peak MB |")
    print("|---" * 9 + "|")
    for hosts, result in results.items():
        for (delay, contender), cost in result.costs.items():
            seconds = result.seconds(delay, contender)
            cells = [hosts, delay, contender, result.costs[DELAY_US, contender].replies, f"{seconds:.2f}"]
            cells += [
                f"{min(cost.seconds):.2f}-{max(cost.seconds):.2f}",
                f"{seconds / result.seconds(delay, OURS):.1f}",
            ]
            cells += [f"{seconds / result.ports * 1e6:.0f}", f"{cost.megabytes:.0f}"]
            print("|", " | ".join(map(str, cells)), "|")
    waits = [result.costs[DELAY_US, STOCK] for result in results.values()]
    mean = sum(cost.held_back_ns for cost in waits) / sum(cost.replies for cost in waits) / 1e3
    print(f"\nThe delay of {DELAY_US} µs held the stock tools' replies back by {mean:.0f} µs on average.")


def _targets(results: dict[int, Results]) -> list[Target]:
    targets = []
    if medium := results.get(MEDIUM):
        for delay, least in LEAST_SPEED_UP.items():
            times = medium.seconds(delay, STOCK) / medium.seconds(delay, OURS)
            text = f"{times:.1f} times faster at {MEDIUM} hosts with {delay} µs added (at least {least})"
            targets.append(Target(text, times >= least))
    if large := results.get(LARGE):
        peak = max(large.costs[0, OURS].megabytes, large.snapshot_megabytes)
        text = f"{peak:.0f} MB at {LARGE} hosts, writing a snapshot (under {MEMORY_MEGABYTES_LIMIT})"
        targets.append(Target(text, peak < MEMORY_MEGABYTES_LIMIT))
    if large and (small := results.get(SMALL)):
        growth = (large.seconds(0, EQUAL_WORK) / large.ports) / (small.seconds(0, EQUAL_WORK) / small.ports)
        text = f"without routes, a port takes {growth:.2f} times as long at {LARGE} hosts as at {SMALL}"
        targets.append(Target(f"{text} (at most {MOST_GROWTH_PER_PORT})", growth <= MOST_GROWTH_PER_PORT))
    return targets


if __name__ == "__main__":
    sys.exit(main())
