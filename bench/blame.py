"""Plants faults in seeded simulations, and counts how many of them the real ib_perf_plan names."""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

from lab.traffic import score_planted_faults


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/blame", description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--leaves", type=int, default=32, help="of 32 hosts each")
    parser.add_argument(
        "--routes", choices=["tables", "leaves", "none"], default="tables", help="what the snapshot tells"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        scores = [
            score_planted_faults(Path(folder), seed, arguments.leaves, arguments.routes)
            for seed in range(arguments.seeds)
        ]
    named, planted = sum(score.named for score in scores), sum(score.planted for score in scores)
    wrong = [message for score in scores for message in score.wrongly_blamed]
    rounds = [score.rounds for score in scores]
    timetables = [score.timetables for score in scores]
    hosts = 32 * arguments.leaves
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{hosts} hosts, {len(scores)} seeds")
    print(f"Host faults named: {named} of {planted}")
    print(f"Healthy parts blamed: {len(wrong)}", *wrong, sep="\n  ")
    print(f"Bad uplink found: {sum(score.uplink_found for score in scores)} of {len(scores)}")
    print(f"Findings without a culprit: {sum(score.unexplained for score in scores)}")
    print(f"Rounds: {min(rounds)} to {max(rounds)}")
    print(f"Timetables: {min(timetables)} to {max(timetables)}")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"Planner's processor time a host and round: {1e6 * seconds / hosts / sum(rounds):.0f} µs")
    return 0 if named >= 0.99 * planted and not wrong and max(rounds) <= 8 else 1


if __name__ == "__main__":
    sys.exit(main())
