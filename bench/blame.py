"""Draws whole clusters by seed, healthy and with faults, and counts how often the real ib_perf_plan is right."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from lab.traffic.scoring import Score, score


def show(title: str, cases: list[tuple[Score, str]]) -> None:
    print(f"{title}: {len(cases)}", *(f"seed {one.seed}: {text}" for one, text in cases), sep="\n  ")


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/blame", description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--most-ports", type=int, default=512, help="on the compute fabric")
    arguments = parser.parse_args()

    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with tempfile.TemporaryDirectory() as folder:
        healthy, faulty = (
            [score(Path(folder), seed, with_faults, arguments.most_ports) for seed in seeds]
            for with_faults in (False, True)
        )
    scores = healthy + faulty
    errors = [(one, message) for one in healthy for message in one.errors]
    missed = [(one, fault) for one in faulty for fault in one.missed]
    wrong = [(one, message) for one in scores for message in one.wrongly_blamed]
    silent = [(one, "pass") for one in faulty if one.passed_after_seeing]
    long = [(one, f"{one.rounds} rounds") for one in scores if one.took_too_long]
    steady = sum(one.steady for one in faulty)

    print(f"{len(seeds)} clusters of {min(one.ports for one in scores)} to {max(one.ports for one in scores)} ports")
    print("Verdicts when healthy:", dict(Counter(one.verdict for one in healthy)))
    warnings = Counter(check + " (hashed routes)" * one.is_hashed for one in healthy for check in one.warnings)
    print("Warnings when healthy:", dict(sorted(warnings.items())))
    show("Errors when healthy", errors)
    show(f"Missed of {steady} steady host faults", missed)
    show("Healthy parts blamed", wrong)
    show("Runs that passed after seeing a fault", silent)
    named, planted = sum(one.cables_named for one in faulty), sum(one.cables for one in faulty)
    print(f"Steady faults of cables and switches named, under static routes: {named} of {planted}")
    for turns in sorted({one.turns for one in scores}):
        rounds = [one.rounds for one in scores if one.turns == turns]
        print(f"Rounds, where {turns} ports take turns:" if turns > 1 else "Rounds:", min(rounds), "to", max(rounds))
    show("Runs that took too many rounds", long)
    return 1 if errors or wrong or silent or long or len(missed) > 0.01 * steady else 0


if __name__ == "__main__":
    sys.exit(main())
