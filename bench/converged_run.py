"""Converge hosts with mila.infiniband, take them over with this collection, and compare converged runs of both."""

import argparse
import os
import signal
import statistics
import sys
from pathlib import Path

from bench.plays import ROLE, Cost, Play, Runner
from bench.targets import Target, positive, progress, report, to_megabytes
from lab import Cluster, Host, HostSpec, LabError
from lab.paths import CHECKOUT
from lab.process import run

BINARIES = CHECKOUT / "build/bin"
OURS = Play("ibkit.infiniband", ROLE, gather_facts=False)
OURS_WITH_FACTS = Play("ibkit.infiniband, gather_facts", ROLE, gather_facts=True)

MOST_SSH_CALLS = 4
KILOBYTES_SENT_LIMIT = 20
LEAST_SPEED_UP = 12
BINARY_MEGABYTES_LIMIT = 2
MEMORY_MEGABYTES_LIMIT = 16


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/converged-run", description=__doc__)
    rival = parser.add_mutually_exclusive_group(required=True)
    rival.add_argument("--old-role", type=Path, metavar="PATH", help="a checkout of mila.infiniband")
    rival.add_argument("--old", type=Path, metavar="PATH", help="instead: an earlier checkout of ours, built")
    parser.add_argument("--hosts", type=positive, default=16, help="default: %(default)s")
    parser.add_argument("--runs", type=positive, default=5, help="measured runs of each role (default: %(default)s)")
    parser.add_argument("--forks", type=positive, default=5, help="default: %(default)s")
    parser.add_argument("--ansible-playbook", default="/usr/bin/ansible-playbook", help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.old_role and not (arguments.old_role / "tasks/main.yml").is_file():
        parser.error(f"{arguments.old_role} is not a role: it has no tasks/main.yml")
    if not (BINARIES / "ib_facts").is_file():
        parser.error("the modules are not built: run scripts/build")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is removed
    try:
        targets = _benchmark(arguments) if arguments.old_role else _beside_earlier_checkout(arguments)
    except LabError as error:
        print(error, file=sys.stderr)
        return 1
    return report(targets)


def _benchmark(arguments: argparse.Namespace) -> list[Target]:
    old = Play("mila.infiniband", str(arguments.old_role.resolve()), gather_facts=True)
    specs = [HostSpec(f"node{number:02}", "debian-python") for number in range(1, arguments.hosts + 1)]
    with Cluster(f"bench-{os.getpid()}", specs) as cluster:
        runner = Runner(cluster, arguments.ansible_playbook, arguments.forks)
        progress(f"Converging {arguments.hosts} hosts with {old.title}")
        runner.run(old)
        # Each role rewrites the other's files, so the old one is measured before the take-over.
        costs = {old: _measure(runner, old, arguments.runs)}
        progress(f"Taking them over with {OURS.title}")
        targets = _take_over(cluster, runner)
        costs |= {play: _measure(runner, play, arguments.runs) for play in (OURS, OURS_WITH_FACTS)}

        version = run(arguments.ansible_playbook, "--version", env={"LC_ALL": "C.UTF-8"}).splitlines()[0]
        print(f"\n{arguments.hosts} hosts, {arguments.forks} forks, {os.cpu_count()} cores, {version}\n")
        _print_table(costs, costs[old])
        targets += _run_targets(costs[OURS], costs[old])
        return [*targets, *_size_targets(cluster.folder), _memory_target(cluster.hosts["node01"])]


def _beside_earlier_checkout(arguments: argparse.Namespace) -> list[Target]:
    """A cluster each, since each checkout replaces the other's programs that run at boot."""
    plays = OURS, Play("ibkit.infiniband, earlier", ROLE, gather_facts=False, checkout=arguments.old.resolve())
    specs = [HostSpec(f"node{number:02}") for number in range(1, arguments.hosts + 1)]
    with Cluster(f"bench-{os.getpid()}", specs) as first, Cluster(f"earlier-{os.getpid()}", specs) as second:
        runners = [Runner(cluster, arguments.ansible_playbook, arguments.forks) for cluster in (first, second)]
        progress(f"Converging {arguments.hosts} hosts with each checkout, and measuring them in turn")
        turns = [list(map(Runner.run, runners, plays)) for _ in range(arguments.runs + 2)][2:]
    if any(cost.changed for turn in turns for cost in turn):
        raise LabError("A converged run changed a host.")
    share = statistics.median(ours.seconds / earlier.seconds for ours, earlier in turns)
    return [Target(f"a converged run takes {share:.2f} times the earlier checkout's time (at most 1)", share <= 1)]


def _measure(runner: Runner, play: Play, runs: int) -> Cost:
    """The median time, and the worst of each count."""
    progress(f"Measuring {play.title}")
    costs = [runner.run(play) for _ in range(runs)]
    return Cost(
        seconds=statistics.median(cost.seconds for cost in costs),
        ssh_calls=max(cost.ssh_calls for cost in costs),
        bytes_sent=max(cost.bytes_sent for cost in costs),
        requests=max(cost.requests for cost in costs),
        changed=max(cost.changed for cost in costs),
    )


def _take_over(cluster: Cluster, runner: Runner) -> list[Target]:
    def observe() -> dict[str, list[object]]:
        hosts = cluster.hosts.values()
        guids = "cat /sys/class/infiniband/mlx5_0/device/sriov/*/{node,port}"
        return {
            "reboots no host": [host.reboots for host in hosts],
            "keeps every address": [host.addresses("ib0") for host in hosts],
            "keeps every VF's GUIDs": [host.run(guids, check=False).stdout for host in hosts],
        }

    before = observe()
    if not all(all(observed) for observed in before.values()):
        raise LabError(f"The old role did not converge the hosts: {before}")
    runner.run(OURS)
    after = observe()
    return [Target(f"the take-over {claim}", after[claim] == before[claim]) for claim in before]


def _print_table(costs: dict[Play, Cost], old: Cost) -> None:
    print("| Converged run | ssh calls a host | KB sent a host | Requests a host | Median time, s | Speed-up |")
    print("|---|---|---|---|---|---|")
    for play, cost in costs.items():
        counts = f"{cost.ssh_calls:g} | {cost.bytes_sent / 1e3:.1f} | {cost.requests:g}"
        print(f"| {play.title} | {counts} | {cost.seconds:.2f} | {old.seconds / cost.seconds:.1f} |")


def _run_targets(ours: Cost, old: Cost) -> list[Target]:
    kilobytes, speed_up = ours.bytes_sent / 1e3, old.seconds / ours.seconds
    return [
        Target(f"{ours.changed:g} changed tasks a host (none)", ours.changed == 0),
        Target(f"{ours.requests:g} repository requests a host (none)", ours.requests == 0),
        Target(f"{ours.ssh_calls:g} ssh calls a host (at most {MOST_SSH_CALLS})", ours.ssh_calls <= MOST_SSH_CALLS),
        Target(f"{kilobytes:.1f} KB sent a host (under {KILOBYTES_SENT_LIMIT})", kilobytes < KILOBYTES_SENT_LIMIT),
        Target(f"{speed_up:.1f} times faster (at least {LEAST_SPEED_UP})", speed_up >= LEAST_SPEED_UP),
    ]


def _size_targets(scratch: Path) -> list[Target]:
    targets = []
    for binary in sorted(BINARIES.glob("ib_*")):  # the command `ibkit` goes to few hosts, and may be larger
        run("strip", "-o", scratch / "stripped", binary)
        megabytes = (scratch / "stripped").stat().st_size / 1e6
        text = f"{binary.name} is {megabytes:.2f} MB stripped (under {BINARY_MEGABYTES_LIMIT})"
        targets.append(Target(text, megabytes < BINARY_MEGABYTES_LIMIT))
    return targets


def _memory_target(host: Host) -> Target:
    host.write("/root/ib_facts", (BINARIES / "ib_facts").read_bytes(), mode=0o755)
    host.write("/root/arguments.json", "{}")
    host.write("/root/time", Path("/usr/bin/time").read_bytes(), mode=0o755)  # busybox's overstates fourfold
    done = host.run("/root/time -f %M /root/ib_facts /root/arguments.json")
    if "mlx5_0" not in done.stdout:
        raise LabError(f"ib_facts did not find the adapter: {done.stdout}")
    megabytes = to_megabytes(int(done.stderr.split()[-1]))
    text = f"ib_facts peaks at {megabytes:.1f} MB of memory (under {MEMORY_MEGABYTES_LIMIT})"
    return Target(text, megabytes < MEMORY_MEGABYTES_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
