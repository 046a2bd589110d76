"""Drives the real ib_perf_plan through the schedule `full` on a simulated cluster with planted faults."""

import argparse
import gc
import statistics
import sys
import tempfile
from pathlib import Path

from bench.targets import to_megabytes
from lab.traffic import Simulation, fat_tree_site
from lab.traffic.site import Json

HOSTS_PER_LEAF = 8
MEMORY_LIMIT_MB = 4000
SAMPLE = 5  # how many calls count as early, and as late
# The rest of what ib_perftest returns for an end. The planner has to read it, but does not use it.
UNUSED = {
    "device": "mlx5_0", "port": 1, "peer": "10.141.255.254", "tcp_port": 18515, "round": 1000, "follows": False,
    "size": 1048576, "queue_pairs": 2, "iterations": 5000, "bidirectional": False, "gpu_api": "cuda",
    "cpus": "0-55,112-167", "bandwidth_gbps": None, "peak_gbps": 196.25, "latency_us": None,
    "latency_average_us": None, "latency_p99_us": None, "failure": None, "error": None,
}  # fmt: skip


def plant_faults(simulation: Simulation) -> set[tuple[str, str]]:
    """The check and the place of each."""
    faults, draw = simulation.faults, simulation.random
    sender, receiver, both, narrow, dying = draw.sample(simulation.hosts, 5)
    [tree] = simulation.site.trees
    rail = len(simulation.site.hosts[sender]) - 1
    faults.sending[sender, 0] = 0.5
    faults.receiving[receiver, rail] = 0.8
    faults.slow_port(both, 0.3, rail)
    faults.pcie_widths[narrow, 0] = 8
    faults.dying[dying] = len(simulation.hosts) // 2
    leaf, number = draw.choice([end for end in tree.cables if end[0] in tree.leaves])
    faults.cables[leaf, number] = 0.6
    return {
        ("slow_port", f"{sender} mlx5_0"),
        ("slow_port", f"{receiver} mlx5_{rail}"),
        ("slow_port", f"{both} mlx5_{rail}"),
        ("slow_slot", f"{narrow} mlx5_0"),
        ("host_lost", dying),
        ("slow_cable", f"{leaf} {number}"),
    }


def place_of(finding: Json) -> str:
    if "host" in finding:
        return f"{finding['host']} {finding.get('device', '')}".strip()
    return " ".join(f"{end['node']} {end['port']}" for end in finding["ends"] if end["node"].startswith("leaf"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/full-schedule", description=__doc__)
    parser.add_argument("--leaves", type=int, default=144, help=f"of {HOSTS_PER_LEAF} hosts each")
    parser.add_argument("--rails", type=int, default=8, choices=range(1, 9))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    gc.disable()  # nothing here has cycles, and looking for them among so many results is slow
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "usage")
        simulation = Simulation(
            Path(folder),
            fat_tree_site(arguments.leaves, HOSTS_PER_LEAF, HOSTS_PER_LEAF * arguments.rails, arguments.rails),
            seed=arguments.seed,
            launcher=["/usr/bin/time", "--append", f"--output={log}", "--format=%U %S %M"],
        )
        planted = plant_faults(simulation)
        plan = simulation.call(hosts=simulation.host_ports(), fabrics=simulation.fabrics(), schedule="full")
        certain = plan["timetables"]
        while not plan["finished"]:
            print(f"Round {plan['round']}", end="\r", file=sys.stderr)
            results = simulation.follow(plan["ends"])
            # Results of the real size double the time, so only the calls that are compared and the last ones get them.
            if not SAMPLE < len(simulation.timetables) < certain - 1 - SAMPLE:
                results = [UNUSED | result for result in results]
            plan = simulation.call(results=results)
            simulation.rounds.clear()
        usage = [line.split() for line in log.read_text().splitlines()]
        journal_mb = Path(folder, "journal.json").stat().st_size / 1e6

    judgement = plan["judgement"]
    found = {(one["check"], place_of(one)): one["message"] for one in judgement["findings"]}
    others = [message for key, message in found.items() if key not in planted]
    seconds = [float(user) + float(system) for user, system, _ in usage]
    peak_mb = to_megabytes(max(int(kibibytes) for *_, kibibytes in usage))
    print(f"{len(simulation.hosts)} hosts with {arguments.rails} rails: {judgement['pair_count']} pairs")
    print(f"Rounds: {judgement['rounds']}, in {certain} timetables and {len(usage) - 1 - certain} for retests")
    print(f"Faults named: {len(planted & found.keys())} of {len(planted)}", *planted - found.keys(), sep="\n  ")
    print(f"Other findings: {len(others)}", *others, sep="\n  ")
    print(f"Planner's peak memory: {peak_mb:.0f} MB. Its journal: {journal_mb:.1f} MB")
    print(f"Planner's processor time: {sum(seconds):.0f} s")
    # These calls take one whole timetable and give another.
    if alike := seconds[1 : certain - 1]:
        early, late = statistics.median(alike[:SAMPLE]), statistics.median(alike[-SAMPLE:])
        print(f"A timetable takes {early:.2f} s early and {late:.2f} s late: {late / early:.2f} times as long")
    return 0 if found.keys() == planted and peak_mb < MEMORY_LIMIT_MB else 1


if __name__ == "__main__":
    sys.exit(main())
