"""What the benchmarks share: their targets, and how they talk to the user."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    text: str
    met: bool


def report(targets: list[Target]) -> int:
    """Prints them, and returns the exit status."""
    print()
    for target in targets:
        print(f"{'met' if target.met else 'MISSED':<8}{target.text}")
    return 0 if all(target.met for target in targets) else 1


def to_megabytes(kibibytes: int) -> float:
    """The kernel counts a peak resident set in KiB."""
    return kibibytes * 1024 / 1e6


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
