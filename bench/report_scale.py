"""Show that ten times the hosts costs ib_report about ten times as much, and what 8 rails cost."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.targets import Target, positive, progress, report, to_megabytes
from lab import synthetic
from lab.paths import CHECKOUT

MOST_GROWTH = 12
MOST_PAGE_KB, MOST_MEMORY_MB = 15_000, 1000
FILES = ("report.html", "report.json", "report.xml", "report.csv")
TIME, MEMORY, PAGE = "processor seconds", "peak memory, MB", "report.html, KB"


def run_once(module: Path, arguments: Path) -> tuple[float, float]:
    """Its processor seconds, and its peak megabytes."""
    process = subprocess.Popen([module, arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{module} failed on {arguments}.")
    return usage.ru_utime + usage.ru_stime, to_megabytes(usage.ru_maxrss)


def prepare(folder: Path, hosts: int, on_rails: bool) -> None:
    if on_rails:
        options = synthetic.bring_up_on_rails(folder, hosts)
    else:
        options = synthetic.bring_up(folder, synthetic.scan_fat_tree(folder, hosts))
    (folder / "arguments.json").write_text(json.dumps(options, default=str))


def measure(module: Path, hosts: int, runs: int, on_rails: bool = False) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        progress(f"{hosts} hosts")
        # In a process of its own, since a child's peak memory starts at its parent's size.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(prepare, folder, hosts, on_rails).result()
        # The first run is not counted: it leaves the report that the others are compared with.
        seconds, megabytes = min([run_once(module, folder / "arguments.json") for _ in range(runs + 1)][1:])
        written = json.loads((folder / "report.json").read_text())
        if written["hosts"] != hosts or not written["links"]:
            sys.exit(f"The report of {hosts} hosts is not whole: {written['skipped']}")
        sizes = {f"{file}, KB": (folder / file).stat().st_size / 1000 for file in FILES}
        return {TIME: seconds, MEMORY: megabytes, **sizes}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=positive, default=1000, help="of the smaller cluster")
    parser.add_argument("--runs", type=positive, default=3, help="of which the quickest counts")
    parser.add_argument("--module", type=Path, default=CHECKOUT / "build/bin/ib_report")
    given = parser.parse_args()
    small, large = (measure(given.module, hosts, given.runs) for hosts in (given.hosts, 10 * given.hosts))
    rails = measure(given.module, 10 * given.hosts, given.runs, on_rails=True)

    print(f"{'hosts':<20}{given.hosts:>10}{10 * given.hosts:>10}{'8 rails':>10}")
    for figure in small:
        print(f"{figure:<20}{small[figure]:>10.2f}{large[figure]:>10.2f}{rails[figure]:>10.2f}")
    growth = {figure: large[figure] / small[figure] for figure in small}
    return report(
        [
            *(
                Target(f"{figure}: {times:.1f} times, at most {MOST_GROWTH}", times <= MOST_GROWTH)
                for figure, times in growth.items()
            ),
            Target(f"With 8 rails, a page of at most {MOST_PAGE_KB} KB", rails[PAGE] <= MOST_PAGE_KB),
            Target(f"With 8 rails, under {MOST_MEMORY_MB} MB of memory", rails[MEMORY] < MOST_MEMORY_MB),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
